//! A fake DNS server that serves fixed TXT records.

use std::net::SocketAddr;

use hickory_proto::op::{Message, ResponseCode};
use hickory_proto::rr::rdata::TXT;
use hickory_proto::rr::{RData, Record};
use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

pub struct Dns {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<()>,
}

impl Dns {
    /// Starts the server. `records` holds (domain name, TXT value) pairs.
    pub async fn start(records: &'static [(&str, &str)]) -> std::io::Result<Self> {
        let socket = UdpSocket::bind("127.0.0.1:0").await?;
        let address = socket.local_addr()?;
        let serve = async move {
            let mut buffer = [0; 2048];
            while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
                if let Some(reply) = build_response(&buffer[..length], records) {
                    let _ = socket.send_to(&reply, peer).await;
                }
            }
        };
        Ok(Self { address, _task: AbortOnDropHandle::new(tokio::spawn(serve)) })
    }
}

fn build_response(request: &[u8], records: &[(&str, &str)]) -> Option<Vec<u8>> {
    let request = Message::from_vec(request).ok()?;
    let (query, mut reply) =
        (request.queries.first()?, Message::response(request.metadata.id, request.metadata.op_code));
    let texts = records.iter().filter(|(name, _)| query.name().to_ascii().eq_ignore_ascii_case(&format!("{name}.")));
    reply.add_query(query.clone());
    reply.add_answers(
        texts
            .filter_map(|(_, text)| TXT::try_new([text.as_bytes()].into_iter()).ok())
            .map(|text| Record::from_rdata(query.name().clone(), 60, RData::TXT(text))),
    );
    if reply.answers.is_empty() {
        reply.metadata.response_code = ResponseCode::NXDomain;
    }
    reply.to_vec().ok()
}
