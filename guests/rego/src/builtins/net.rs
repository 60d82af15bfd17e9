//! Addresses and networks.

use std::net::IpAddr;

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange};

use super::{Builtin, Context, Outcome};
use crate::Value;

pub(super) const BUILTINS: &[Builtin] = &[
    ("net.cidr_contains", 2, contains),
    ("net.cidr_overlap", 2, contains),
    ("net.cidr_is_valid", 1, |_, a| Some(network(&a[0]).is_some().into())),
    ("net.cidr_intersects", 2, |_, a| {
        let (one, other) = (network(&a[0])?, network(&a[1])?);
        Some((one.contains(&other) || other.contains(&one)).into())
    }),
    ("net.cidr_expand", 1, |c, a| {
        let addresses: IpAddrRange = match network(&a[0])? {
            IpNet::V4(it) => Ipv4AddrRange::new(it.network(), it.broadcast()).into(),
            IpNet::V6(it) => Ipv6AddrRange::new(it.network(), it.broadcast()).into(),
        };
        Some(c.set(addresses.map(|it| c.string(it.to_string()))))
    }),
];

fn network(value: &Value<'_>) -> Option<IpNet> {
    // The standard library is as strict about the address as Go is.
    let (address, length) = value.text()?.split_once('/')?;
    let length = length.parse().ok().filter(|_| !length.starts_with('+'))?;
    IpNet::new(address.parse().ok()?, length).ok()
}

fn contains<'a>(_: &Context<'a>, arguments: &[Value<'a>]) -> Outcome<'a> {
    let inner = match arguments[1].text()?.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().into(),
        Err(_) => network(&arguments[1])?,
    };
    Some(network(&arguments[0])?.contains(&inner).into())
}
