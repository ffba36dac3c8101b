//! Resolves the target's hosts to endpoints.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use super::Error;
use super::stream::Endpoint;
use crate::config::{Host, Target};

pub(super) async fn resolve(host: &Host) -> Result<Vec<Endpoint>, Error> {
    let (name, address, port) = match host {
        Host::Unix(path) => return Ok(vec![Endpoint::Unix(path.clone())]),
        Host::Tcp { name, port } => (name, name, port),
        Host::TcpWithAddress { name, address, port } => (name, address, port),
    };
    let addresses = tokio::net::lookup_host((address.as_str(), *port)).await?;
    Ok(addresses.map(|address| Endpoint::Tcp { name: name.clone(), address }).collect())
}

/// Returns the first of the target's hosts whose connections a listener on `listen_address` would accept.
/// It opens no connection, and skips a host that does not resolve.
pub async fn find_host_at(target: &Target, listen_address: SocketAddr) -> Option<&Host> {
    for host in target.hosts.iter().filter(|host| host.get_port() == Some(listen_address.port())) {
        let Ok(Ok(endpoints)) = tokio::time::timeout(target.connect_timeout, resolve(host)).await else { continue };
        let is_listener = |endpoint: &Endpoint| matches!(endpoint, Endpoint::Tcp { address, .. } if reaches_listener(*address, listen_address.ip()));
        if endpoints.iter().any(is_listener) {
            return Some(host);
        }
    }
    None
}

fn reaches_listener(mut destination: SocketAddr, listen_ip: IpAddr) -> bool {
    // A connection to the unspecified address goes to the loopback address.
    destination.set_ip(match destination.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    });
    match listen_ip.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => destination.is_ipv4() && is_local_address(destination),
        // A listener on `::` accepts IPv4 connections too.
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => is_local_address(destination),
        ip => ip == destination.ip(),
    }
}

/// The route to one of this machine's addresses has that address as its source. Connecting a UDP
/// socket looks the route up and sends no packet.
fn is_local_address(address: SocketAddr) -> bool {
    let get_source_address = || {
        let socket = UdpSocket::bind(if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
        socket.connect(address)?;
        socket.local_addr()
    };
    address.ip().is_loopback() || get_source_address().is_ok_and(|source| source.ip() == address.ip())
}
