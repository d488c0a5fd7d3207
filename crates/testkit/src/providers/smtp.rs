//! An SMTP server.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::fake_state::FakeState;
use super::{API_KEY, Fault, Server, parse_mime};

pub(super) fn serve(fake_state: FakeState) -> io::Result<Server> {
    let listener = crate::bind_listener(0)?;
    listener.set_nonblocking(true)?;
    let (port, listener) = (listener.local_addr()?.port(), TcpListener::from_std(listener)?);
    let task = tokio::spawn(async move {
        let mut sessions = JoinSet::new();
        while let Ok((socket, _)) = listener.accept().await {
            sessions.spawn(handle_session(BufReader::new(socket), fake_state.clone()));
        }
    });
    Ok(Server::Smtp { port, _task: AbortOnDropHandle::new(task) })
}

async fn handle_session(mut socket: BufReader<TcpStream>, fake_state: FakeState) -> io::Result<()> {
    let (mut reply, mut line, mut fault, mut to) = ("220 sandbox", String::new(), None, Vec::new());
    let sign_in = format!("AUTH PLAIN {}", STANDARD.encode(format!("\0sandbox\0{API_KEY}")));
    loop {
        socket.write_all(format!("{reply}\r\n").as_bytes()).await?;
        line.clear();
        if socket.read_line(&mut line).await? == 0 {
            return Ok(());
        }
        reply = match (line.get(..4).unwrap_or_default(), fault) {
            ("EHLO", _) => "250-sandbox\r\n250-SMTPUTF8\r\n250 AUTH PLAIN",
            ("AUTH", _) if line.trim_end() == sign_in => "235 2.7.0 Signed in",
            ("AUTH", _) => "535 5.7.8 Wrong password",
            ("MAIL", _) => {
                (fault, to) = (None, Vec::new());
                "250 2.1.0 OK"
            }
            ("RCPT", _) => {
                fault = if to.is_empty() { fake_state.take_next_fault() } else { fault };
                to.push(line.split(['<', '>']).nth(1).unwrap_or_default().to_owned());
                match fault {
                    Some(Fault::Account) => "554 5.7.1 Relay access denied",
                    Some(Fault::Rejected) => "550 5.1.1 No such user",
                    Some(Fault::DropRequest) => return Ok(()),
                    Some(Fault::RecipientReply(line)) => line,
                    _ => "250 2.1.5 OK",
                }
            }
            ("DATA", _) => {
                socket.write_all(b"354 Go on\r\n").await?;
                let recipient = |n: usize| to.get(n).cloned().unwrap_or_default();
                let email = parse_mime(&read_message(&mut socket).await?, recipient(0), recipient(1));
                if let Some(Fault::Late(delay)) = fault {
                    tokio::time::sleep(delay).await;
                }
                match (email, fault) {
                    (None, _) => "554 5.6.0 That is no message",
                    (_, Some(Fault::Busy)) => "451 4.3.0 Try again later",
                    (_, Some(Fault::Reply(_, line))) => line,
                    (Some(email), fault) => {
                        fake_state.inbox.add(email);
                        match fault {
                            Some(Fault::DropReply) => return Ok(()),
                            Some(Fault::AcceptThenFail) => "<h1>Bad gateway</h1>",
                            Some(Fault::Slow(delay)) => {
                                tokio::time::sleep(delay).await;
                                "250 2.0.0 Queued"
                            }
                            _ => "250 2.0.0 Queued",
                        }
                    }
                }
            }
            ("QUIT", _) => return socket.write_all(b"221 Bye\r\n").await,
            _ => "502 5.5.2 Unknown command",
        };
    }
}

async fn read_message(socket: &mut BufReader<TcpStream>) -> io::Result<Vec<u8>> {
    let (mut message, mut line) = (Vec::new(), Vec::new());
    while line != b".\r\n" {
        message.extend_from_slice(line.strip_prefix(b".").unwrap_or(&line));
        line.clear();
        if socket.read_until(b'\n', &mut line).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(message)
}
