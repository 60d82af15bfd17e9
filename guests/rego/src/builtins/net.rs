//! Addresses and networks.

use std::{collections::BTreeSet, net::IpAddr};

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange};
use regorus::Value;

use super::{Builtin, string};

pub(super) const BUILTINS: &[Builtin] = &[
    ("net.cidr_contains", 2, contains),
    ("net.cidr_overlap", 2, contains),
    ("net.cidr_is_valid", 1, |a| Some(network(&a[0]).is_some().into())),
    ("net.cidr_intersects", 2, |a| {
        let (one, other) = (network(&a[0])?, network(&a[1])?);
        Some((one.contains(&other) || other.contains(&one)).into())
    }),
    ("net.cidr_expand", 1, |a| {
        let addresses: IpAddrRange = match network(&a[0])? {
            IpNet::V4(it) => Ipv4AddrRange::new(it.network(), it.broadcast()).into(),
            IpNet::V6(it) => Ipv6AddrRange::new(it.network(), it.broadcast()).into(),
        };
        Some(BTreeSet::from_iter(addresses.map(|it| Value::from(it.to_string()))).into())
    }),
];

fn network(value: &Value) -> Option<IpNet> {
    // The standard library is as strict about the address as Go is.
    let (address, length) = string(value)?.split_once('/')?;
    let length = length.parse().ok().filter(|_| !length.starts_with('+'))?;
    IpNet::new(address.parse().ok()?, length).ok()
}

fn contains(arguments: &[Value]) -> Option<Value> {
    let inner = match string(&arguments[1])?.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().into(),
        Err(_) => network(&arguments[1])?,
    };
    Some(network(&arguments[0])?.contains(&inner).into())
}
