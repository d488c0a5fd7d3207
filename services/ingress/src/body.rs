//! Reads an unauthenticated request body, within limits of size, time and memory.

use std::time::Duration;

use actix_web::{HttpRequest, web};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::webhook::{MIB, Rejection};

const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// A body of up to this many bytes needs no memory permit, so that large bodies cannot block it.
const SMALL_BODY_SIZE: usize = 64 << 10;
/// One permit per byte beyond `SMALL_BODY_SIZE`, shared by all bodies in this process.
static MEMORY_PERMITS: Semaphore = Semaphore::const_new(32 * MIB);

pub(crate) struct Body {
    pub bytes: Vec<u8>,
    _memory_permits: SemaphorePermit<'static>,
}

pub(crate) async fn read(request: &HttpRequest, mut payload: web::Payload, max_size: usize) -> Result<Body, Rejection> {
    let content_length =
        request.headers().get("content-length").and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    let content_length = content_length.unwrap_or(0);
    if content_length > max_size {
        return Err(Rejection::TooLarge(max_size));
    }
    let acquire_permits =
        |bytes: usize| MEMORY_PERMITS.try_acquire_many(bytes as u32).map_err(|_| Rejection::OutOfMemoryPermits);
    let read_body = async {
        // Buffer in fixed-size blocks, so that the next body can reuse the memory of a rejected one.
        let (mut memory_permits, mut size, mut full_blocks) = (acquire_permits(0)?, 0, Vec::new());
        let mut last_block = Vec::with_capacity(content_length.min(SMALL_BODY_SIZE));
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(|_| Rejection::Incomplete)?;
            size += chunk.len();
            if size > max_size {
                return Err(Rejection::TooLarge(max_size));
            }
            memory_permits.merge(acquire_permits(size.saturating_sub(SMALL_BODY_SIZE + memory_permits.num_permits()))?);
            for part in chunk.chunks(SMALL_BODY_SIZE / 16) {
                if last_block.len() + part.len() > SMALL_BODY_SIZE {
                    full_blocks.push(std::mem::replace(&mut last_block, Vec::with_capacity(SMALL_BODY_SIZE)));
                }
                last_block.extend_from_slice(part);
            }
        }
        let bytes = if full_blocks.is_empty() {
            last_block
        } else {
            full_blocks.iter().chain([&last_block]).map(Vec::as_slice).collect::<Vec<_>>().concat()
        };
        Ok(Body { bytes, _memory_permits: memory_permits })
    };
    tokio::time::timeout(READ_TIMEOUT, read_body).await.unwrap_or(Err(Rejection::Incomplete))
}
