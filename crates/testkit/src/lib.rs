//! Local versions of all of billhook's external systems, for `billhook dev` and the tests: private PostgreSQL and
//! RabbitMQ servers, and fakes of Stripe, the email providers, an inbox and DNS.

pub mod auto_login;
pub mod dns;
pub mod fault_proxy;
pub mod inbox;
pub mod providers;
pub mod servers;
pub mod story;
pub mod stripe;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Mutex, MutexGuard, PoisonError};

use actix_web::dev::{Extensions, ServerHandle};
use actix_web::{App, HttpRequest, HttpServer, web};

/// Binds to `port` on the loopback address, or to any free port if `port` is 0 or in use.
pub fn bind_listener(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).or_else(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
}

/// Returns a free port below the ephemeral range, so that the OS does not assign it before the caller binds it.
pub fn allocate_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| rand::random_range(10_000..30_000));
    ports.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap_or_default()
}

/// Returns the peak resident memory of `process` in MiB. `None` on systems other than Linux.
pub fn get_peak_memory(process: u32) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<usize>().ok()? / 1024)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A small web server, which stops when it is dropped.
pub struct TestServer {
    pub address: SocketAddr,
    handle: ServerHandle,
}

impl TestServer {
    pub fn serve(port: u16, routes: impl Fn(&mut web::ServiceConfig) + Clone + Send + 'static) -> io::Result<Self> {
        let listener = bind_listener(port)?;
        let address = listener.local_addr()?;
        let app = move || {
            App::new()
                .app_data(web::PayloadConfig::new(64 << 20))
                .app_data(web::JsonConfig::default().limit(64 << 20))
                .configure(routes.clone())
        };
        let server = HttpServer::new(app)
            .on_connect(store_socket)
            .workers(1)
            .tcp_nodelay(true)
            .disable_signals()
            .listen(listener)?
            .run();
        let handle = server.handle();
        tokio::spawn(server);
        Ok(Self { address, handle })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        // `stop` sends its command immediately. The returned future only waits for completion.
        drop(self.handle.stop(false));
    }
}

fn store_socket(connection: &dyn std::any::Any, data: &mut Extensions) {
    use std::os::fd::AsFd;
    let socket =
        connection.downcast_ref::<tokio::net::TcpStream>().and_then(|socket| socket.as_fd().try_clone_to_owned().ok());
    socket.map(|socket| data.insert(std::net::TcpStream::from(socket)));
}

/// Closes the connection of `request` without sending a response.
fn close_connection(request: &HttpRequest) {
    request.conn_data::<std::net::TcpStream>().map(|socket| socket.shutdown(std::net::Shutdown::Both));
}
