//! Every public item that the crates of `host/` and `common/` had in the release 24ed525.
//!
//! Nothing here runs. It is code that a program could have written against that release, so it
//! must always compile, and is never edited: keep an item that moves reachable through an alias.
//! A generic parameter is given one type that it accepted, and `_` stands for a type that
//! a program could not name.

#![allow(deprecated, reason = "released items stay usable after they are deprecated")]

/// Type-checks statements without running them.
macro_rules! compiles {
    ($($code:tt)*) => {
        const _: fn() = || drop(async { $($code)* });
    };
}

/// Both names are of the same type.
macro_rules! aliases {
    ($($alias:ty = $type:ty;)*) => {
        compiles! { $(let _: $type = super::any::<$alias>();)* }
    };
}

macro_rules! constants {
    ($($constant:path: $type:ty;)*) => {
        $(const _: $type = $constant;)*
    };
}

/// A literal with exactly these fields builds the struct.
macro_rules! structs {
    ($($($name:ident)::+ { $($field:tt: $type:ty),* })*) => {
        compiles! { $(let _ = $($name)::+ { $($field: super::any::<$type>()),* };)* }
    };
}

/// The public fields of a struct that also has private ones.
macro_rules! fields {
    ($($struct:ty { $($field:tt: $type:ty),* })*) => {
        compiles! { $($(let _: &$type = &super::any::<$struct>().$field;)*)* }
    };
}

/// Each variant can be built, and a match on these variants is exhaustive.
macro_rules! enums {
    ($($enum:path {
        $($variant:ident $(($($member:ty),*))? $({ $($field:ident: $type:ty),* })?),*
    })*) => {
        compiles! { $({
            use $enum as Enum;
            $(let _ = Enum::$variant
                $(($(super::any::<$member>()),*))? $({ $($field: super::any::<$type>()),* })?;)*
            match super::any() { $(Enum::$variant { .. } => {})* }
        })* }
    };
}

/// The type implements these traits.
macro_rules! implementations {
    ($($type:ty: $($trait:path),*;)*) => {
        compiles! { $({
            fn implements<T>() where $(T: $trait),* {}
            implements::<$type>();
        })* }
    };
}

macro_rules! functions {
    ($($($name:ident)::+($($input:ty),*) $(-> $output:ty)?;)*) => {
        compiles! { $($(let _: $output =)? $($name)::+($(super::any::<$input>()),*);)* }
    };
}

macro_rules! async_functions {
    ($($($name:ident)::+($($input:ty),*) -> $output:ty;)*) => {
        compiles! { $(let _: $output = $($name)::+($(super::any::<$input>()),*).await;)* }
    };
}

/// Each function returns an iterator over the type after its arrow.
macro_rules! iterator_functions {
    ($($($name:ident)::+($($input:ty),*) -> $item:ty;)*) => {
        compiles! { $(let _: Option<$item> = $($name)::+($(super::any::<$input>()),*).next();)* }
    };
}

mod contract;
mod decisions;
mod defaults;
mod manifests;
mod operator;
mod registry;
mod runtime;
mod stock;
mod yaml;

/// Implements each released trait with only the methods that the trait required.
enum Implementor {}

const _: Option<Implementor> = None;

fn any<T>() -> T {
    unreachable!("this code is only compiled")
}
