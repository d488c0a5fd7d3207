//! The `keys` table.

use ring::hmac;

use crate::keyring::{Cipher, generate_random_bytes};
use crate::{Error, Keyring, Result, SecretKeys, Store};

impl Store {
    pub async fn load_keyring(&self, secrets: &SecretKeys) -> Result<Keyring> {
        let bodies = Cipher::new(&self.load_or_create_key("sealing", secrets).await?)
            .ok_or_else(|| Error::invalid_data("keys.wrapped", "sealing", "the key is not 32 bytes long"))?;
        Ok(Keyring {
            bodies,
            links: hmac::Key::new(hmac::HMAC_SHA256, &self.load_or_create_key("links", secrets).await?),
        })
    }

    /// Fails unless `secrets` unwrap every stored key. Unlike [`Self::load_keyring`], it writes nothing.
    pub async fn verify_secret_keys(&self, secrets: &SecretKeys) -> Result<()> {
        let rows = sqlx::query!("SELECT purpose, wrapped FROM keys").fetch_all(&self.pool).await?;
        let can_unwrap =
            |purpose, wrapped: &Vec<u8>| secrets.0.iter().any(|key| key.decrypt(purpose, wrapped.clone()).is_some());
        if rows.iter().all(|row| can_unwrap(&row.purpose, &row.wrapped)) { Ok(()) } else { Err(Error::WrongSecretKey) }
    }

    /// Returns the unwrapped key for `purpose`, generating it on first use. A key that was wrapped with an older secret
    /// key is rewrapped with the first of `secrets`, which completes a key rotation.
    async fn load_or_create_key(&self, purpose: &str, secrets: &SecretKeys) -> Result<Vec<u8>> {
        let newest = secrets.0.first().ok_or(Error::WrongSecretKey)?;
        let new_wrapped_key = newest.encrypt(purpose, &generate_random_bytes::<32>()?)?;
        sqlx::query!(
            "INSERT INTO keys (purpose, wrapped) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            purpose,
            new_wrapped_key
        )
        .execute(&self.pool)
        .await?;
        let wrapped =
            sqlx::query_scalar!("SELECT wrapped FROM keys WHERE purpose = $1", purpose).fetch_one(&self.pool).await?;
        let mut unwrapped = secrets
            .0
            .iter()
            .enumerate()
            .filter_map(|(key_index, key)| Some((key_index, key.decrypt(purpose, wrapped.clone())?)));
        let (key_index, key) = unwrapped.next().ok_or(Error::WrongSecretKey)?;
        if key_index > 0 {
            sqlx::query!("UPDATE keys SET wrapped = $2 WHERE purpose = $1", purpose, newest.encrypt(purpose, &key)?)
                .execute(&self.pool)
                .await?;
        }
        Ok(key)
    }
}
