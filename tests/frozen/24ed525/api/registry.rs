//! The released items of `plimsoll_registry`.

use std::{
    fmt::{Debug, Display},
    path::PathBuf,
    str::FromStr,
};

use plimsoll_registry::{
    Authorities, Cause, Client, Config, Credentials, Error, Keys, Location, Mirror, Origin,
    Package, Reference,
};
use plimsoll_runtime::Module;
use serde::{Serialize, de::DeserializeOwned};

structs! {
    Config { keys: Keys, authorities: Authorities, mirrors: Vec<Mirror>, store: Option<PathBuf> }
    Error { cause: Cause, message: String }
    Package { module: Module, origin: Origin, signer: Option<String> }
}

fields! {
    Reference { tag: Option<String>, digest: Option<String> }
}

enums! {
    Cause { Unavailable, Denied, Missing, Corrupt, Unverified, Invalid }
    Credentials { Docker, PullSecret(Vec<u8>) }
    Location { Registry(Reference), Folder(PathBuf, Option<String>) }
}

implementations! {
    Authorities: Clone, Debug, Default, Send, Sync;
    Cause: Copy, Debug, Eq, Send, Sync;
    Client: Send, Sync;
    Config: Clone, Debug, Default, Send, Sync;
    Credentials: Clone, Default, Send, Sync;
    Error: Clone, Eq, Send, Sync, std::error::Error;
    Keys: Clone, Debug, Default, Send, Sync;
    Location: Clone, Debug, Display, FromStr, Send, Sync;
    Mirror: Clone, Debug, FromStr, Send, Sync;
    Origin: Clone, Debug, DeserializeOwned, Eq, Send, Serialize, Sync;
    Package: Clone, Debug, Send, Sync;
    Reference: Clone, Debug, Display, Eq, FromStr, Send, Sync;
}

functions! {
    Authorities::add(&mut Authorities, &str) -> Result<(), String>;
    Cause::reason(Cause) -> &'static str;
    Client::new(Config) -> Client;
    Client::keys(&Client) -> &Keys;
    Client::push(&Client, &Module, &Reference, &Credentials) -> Result<String, Error>;
    Client::resolve(&Client, &Reference, &Credentials) -> Result<String, Error>;
    Client::stored(&Client, &Reference) -> Option<Package>;
    Client::pull(&Client, &Reference, &Credentials) -> Result<Package, Error>;
    Client::copy(&Client, &Location, &Location, &Credentials) -> Result<(String, usize), Error>;
    Keys::add(&mut Keys, &str) -> Result<(), String>;
    Keys::is_empty(&Keys) -> bool;
    Origin::digest(&Origin) -> String;
    Package::open(Origin, Vec<u8>, &Keys) -> Result<Package, Error>;
    Reference::at(&Reference, &str) -> Reference;
}
