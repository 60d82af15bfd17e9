//! IP addresses and CIDR ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::print;
use crate::{Error, Value::*};

overloads! { arena;
    function "ip"(Str(text)) => Ok(Ip(arena.alloc(address(text)?)));
    function "isIP"(Str(text)) => Ok(Bool(address(text).is_ok()));
    function "ip.isCanonical"(Str(text)) => Ok(Bool(address(text)?.to_string() == text));
    function "string"(Ip(ip)) => Ok(print(arena, ip));
    method "family"(Ip(ip)) => Ok(Int(if ip.is_ipv4() { 4 } else { 6 }));
    method "isUnspecified"(Ip(ip)) => Ok(Bool(ip.is_unspecified()));
    method "isLoopback"(Ip(ip)) => Ok(Bool(ip.is_loopback()));
    method "isLinkLocalUnicast"(Ip(ip)) => Ok(Bool(is_link_local(ip)));
    method "isLinkLocalMulticast"(Ip(ip)) => Ok(Bool(match ip {
        IpAddr::V4(ip) => ip.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
    }));
    method "isGlobalUnicast"(Ip(ip)) => Ok(Bool(
        !(ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(ip) || *ip == Ipv4Addr::BROADCAST)
    ));

    function "cidr"(Str(text)) => Ok(Cidr(arena.alloc(Prefix::parse(text)?)));
    function "isCIDR"(Str(text)) => Ok(Bool(Prefix::parse(text).is_ok()));
    function "string"(Cidr(range)) => Ok(print(arena, range));
    method "containsIP"(Cidr(range), Ip(ip)) => Ok(Bool(range.contains(*ip)));
    method "containsIP"(Cidr(range), Str(text)) => Ok(Bool(range.contains(address(text)?)));
    method "containsCIDR"(Cidr(range), Cidr(other)) => Ok(Bool(range.covers(other)));
    method "containsCIDR"(Cidr(range), Str(text)) => Ok(Bool(range.covers(&Prefix::parse(text)?)));
    method "ip"(Cidr(range)) => Ok(Ip(&range.address));
    method "masked"(Cidr(range)) => Ok(Cidr(arena.alloc(range.masked())));
    method "prefixLength"(Cidr(range)) => Ok(Int(range.length.into()));
}

fn address(text: &str) -> Result<IpAddr, Error<'static>> {
    match text.parse() {
        Ok(IpAddr::V6(ip)) if ip.to_ipv4_mapped().is_some() => {
            Err(Error("IPv4-mapped IPv6 address is not allowed"))
        }
        Ok(ip) => Ok(ip),
        Err(_) => Err(Error("IP Address parse error during conversion from string")),
    }
}

fn is_link_local(ip: &IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

/// A CIDR range, whose address may have host bits set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    address: IpAddr,
    length: u8,
}

impl std::fmt::Display for Prefix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}

impl Prefix {
    /// The size that the API server charges for: the bytes of the prefix.
    pub(crate) fn size(&self) -> usize {
        self.length.div_ceil(8).into()
    }

    fn parse(text: &str) -> Result<Self, Error<'static>> {
        let parse = || {
            let (ip, digits) = text.rsplit_once('/')?;
            let (address, length) = (address(ip).ok()?, digits.parse::<u8>().ok()?);
            let fits = length <= if address.is_ipv4() { 32 } else { 128 };
            (fits && length.to_string() == digits).then_some(Self { address, length })
        };
        parse().ok_or(Error("network address parse error during conversion from string"))
    }

    fn masked(self) -> Self {
        let mask = !u128::MAX.checked_shr(self.length.into()).unwrap_or(0);
        let address = match self.address {
            IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits() & (mask >> 96) as u32).into(),
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & mask).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }

    fn covers(self, other: &Self) -> bool {
        self.length <= other.length && self.contains(other.address)
    }
}
