//! Encrypts bodies at rest.
//!
//! A ciphertext is a format byte, a random 12-byte nonce, and a size-prefixed LZ4 block encrypted with AES-256-GCM. Its
//! label is authenticated too, so it cannot be moved to another row. A block may be compressed with a dictionary, whose
//! id is then stored in the same row.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{Settings, require};
use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, MAX_TAG_LEN, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};

use crate::{Error, Result};

const FORMAT_VERSION: u8 = 1;
const HEADER_SIZE: usize = 1 + NONCE_LEN;

#[derive(Clone)]
pub(crate) struct Cipher(LessSafeKey);

/// The data keys from the `keys` table, unwrapped.
#[derive(Clone)]
pub struct Keyring {
    pub(crate) bodies: Cipher,
    pub(crate) links: ring::hmac::Key,
}

pub(crate) fn generate_random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::NoRandomness)?;
    Ok(bytes)
}

impl Cipher {
    pub(crate) fn new(key: &[u8]) -> Option<Self> {
        UnboundKey::new(&AES_256_GCM, key).ok().map(LessSafeKey::new).map(Self)
    }

    pub(crate) fn encrypt(&self, label: &str, plain: &[u8]) -> Result<Vec<u8>> {
        self.encrypt_with_dictionary(&[], label, plain)
    }

    pub(crate) fn encrypt_with_dictionary(&self, dictionary: &[u8], label: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let (nonce, compressed) =
            (generate_random_bytes::<NONCE_LEN>()?, compress_prepend_size_with_dict(plain, dictionary));
        let mut ciphertext = Vec::with_capacity(HEADER_SIZE + compressed.len() + MAX_TAG_LEN);
        [&[FORMAT_VERSION][..], &nonce, &compressed].into_iter().for_each(|part| ciphertext.extend_from_slice(part));
        let tag = self.0.seal_in_place_separate_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::from(label),
            &mut ciphertext[HEADER_SIZE..],
        );
        ciphertext.extend_from_slice(tag.map_err(|_| Error::Encryption { label: label.into() })?.as_ref());
        Ok(ciphertext)
    }

    pub(crate) fn decrypt(&self, label: &str, ciphertext: Vec<u8>) -> Option<Vec<u8>> {
        self.decrypt_with_dictionary(&[], label, ciphertext)
    }

    pub(crate) fn decrypt_with_dictionary(
        &self,
        dictionary: &[u8],
        label: &str,
        mut ciphertext: Vec<u8>,
    ) -> Option<Vec<u8>> {
        let ([FORMAT_VERSION, nonce @ ..], body) = ciphertext.split_first_chunk_mut::<HEADER_SIZE>()? else {
            return None;
        };
        let compressed = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(label), body).ok()?;
        decompress_size_prepended_with_dict(compressed, dictionary).ok()
    }
}

/// The keys in BILLHOOK_SECRET_KEY. The first wraps the data keys, and any of them can unwrap.
#[derive(Clone)]
pub struct SecretKeys(pub(crate) Vec<Cipher>);

impl SecretKeys {
    pub fn from_settings(settings: &Settings) -> Result<Self, billhook_config::Error> {
        let keys = require!(settings.secrets, secret_key)?;
        Ok(Self(keys.iter().filter_map(|key| Cipher::new(&STANDARD.decode(key.expose()).ok()?)).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decryption_requires_the_same_key_and_label_and_intact_ciphertext() {
        let (keyring, body) = (Cipher::new(&[7; 32]).unwrap(), b"kim@example.com \0\xff".repeat(20));
        let ciphertext = keyring.encrypt("event/1", &body).unwrap();
        assert!(!ciphertext.windows(3).any(|window| window == b"kim"));
        assert_eq!(keyring.decrypt("event/1", ciphertext.clone()), Some(body));
        assert_eq!(keyring.decrypt("event/2", ciphertext.clone()), None);
        assert_eq!(Cipher::new(&[8; 32]).unwrap().decrypt("event/1", ciphertext.clone()), None);
        for at in 0..ciphertext.len() {
            let mut corrupted = ciphertext.clone();
            corrupted[at] ^= 1;
            assert_eq!(
                (keyring.decrypt("event/1", corrupted), keyring.decrypt("event/1", ciphertext[..at].to_vec())),
                (None, None)
            );
        }
    }
}
