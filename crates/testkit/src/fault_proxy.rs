//! A TCP proxy that can make its server unreachable, or fail at a chosen request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy)]
pub enum ConnectionFault {
    LoseRequest,
    /// The server processes the request, and the client gets no reply.
    LoseReply,
    Delay(Duration),
}

type PendingFaults = Arc<Mutex<VecDeque<(&'static str, ConnectionFault)>>>;

pub struct FaultProxy {
    /// The server's URL, with the proxy's address.
    pub url: String,
    pending_faults: PendingFaults,
    server: watch::Sender<String>,
    is_up: watch::Sender<bool>,
}

fn get_address(url: &str) -> String {
    url.split(['@', '/']).find(|part| part.starts_with("127.0.0.1:")).unwrap_or_default().to_owned()
}

impl FaultProxy {
    pub async fn start(url: &str) -> std::io::Result<Self> {
        let (listener, pending_faults) = (TcpListener::bind("127.0.0.1:0").await?, PendingFaults::default());
        let (sender, server) = watch::channel(get_address(url));
        let url = url.replace(&get_address(url), &listener.local_addr()?.to_string());
        let (is_up, up_state) = watch::channel(true);
        let fault_proxy = Self { url, pending_faults: pending_faults.clone(), server: sender, is_up };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (mut up_state, forwarding) =
                    (up_state.clone(), forward_connection(client, server.borrow().clone(), pending_faults.clone()));
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = up_state.wait_for(|is_up| !is_up) => {}
                        _ = forwarding => {}
                    }
                });
            }
        });
        Ok(fault_proxy)
    }

    /// Sends new connections to the server at `url`, as a DNS change does. Open connections stay where they are.
    pub fn redirect(&self, url: &str) {
        self.server.send_replace(get_address(url));
    }

    /// While `is_up` is false, every open and new connection is closed.
    pub fn set_up(&self, is_up: bool) {
        self.is_up.send_replace(is_up);
    }

    /// Injects the fault into the next request that contains `text`.
    pub fn add_fault(&self, text: &'static str, fault: ConnectionFault) {
        self.pending_faults.lock().unwrap_or_else(PoisonError::into_inner).push_back((text, fault));
    }
}

async fn forward_connection(
    mut client: TcpStream,
    server: String,
    pending_faults: PendingFaults,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut request, mut reply) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let request = tokio::select! {
            read = client.read(&mut request) => &request[..read?],
            read = server.read(&mut reply) => match read? {
                0 => return Ok(()),
                count => {
                    client.write_all(&reply[..count]).await?;
                    continue;
                }
            },
        };
        let triggered_fault = {
            let mut pending_faults = pending_faults.lock().unwrap_or_else(PoisonError::into_inner);
            let at = pending_faults.iter().position(|(text, _)| String::from_utf8_lossy(request).contains(text));
            at.and_then(|at| pending_faults.remove(at)).map(|(_, fault)| fault)
        };
        match triggered_fault {
            _ if request.is_empty() => return Ok(()),
            Some(ConnectionFault::LoseRequest) => return Ok(()),
            Some(ConnectionFault::Delay(delay)) => tokio::time::sleep(delay).await,
            _ => {}
        }
        server.write_all(request).await?;
        if let Some(ConnectionFault::LoseReply) = triggered_fault {
            return server.read(&mut reply).await.map(drop);
        }
    }
}
