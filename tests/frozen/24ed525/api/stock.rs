//! The released items of `plimsoll_stock`.

use std::path::Path;

use plimsoll_runtime::{Kind, LoadError, Module, Source};
use plimsoll_stock::{build, builtin, builtin_names, guest, open, open_file};

functions! {
    build(&Source, &Path) -> Result<Module, LoadError>;
    builtin(&str) -> Result<Module, LoadError>;
    guest(Kind) -> Option<&'static [u8]>;
    open(&Path) -> Result<Module, LoadError>;
    open_file(&Path, Vec<u8>) -> Result<Module, LoadError>;
}

iterator_functions! {
    builtin_names() -> &'static str;
}
