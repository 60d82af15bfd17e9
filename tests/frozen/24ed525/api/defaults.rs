//! The released items of `plimsoll_defaults`.

use std::fmt::{Debug, Display};

use plimsoll_defaults::{Builtin, Malformed, Quantity, Schema, tree};
use serde_json::Value;

structs! {
    Malformed { pointer: String, message: String }
}

enums! {
    Schema { Builtin(Builtin), Custom(&Value), Unknown }
}

implementations! {
    Builtin: Copy, Debug, Send, Sync;
    Malformed: Clone, Eq, Send, Sync, std::error::Error;
    Quantity: Copy, Debug, Default, Display, Ord, Send, Sync;
    Schema<'_>: Copy, Debug, Send, Sync;
}

functions! {
    Builtin::find(&str, &str) -> Option<Builtin>;
    Builtin::empty_status(Builtin) -> Option<Value>;
    Quantity::of(&Value) -> Quantity;
    Quantity::plus(Quantity, Quantity) -> Quantity;
    Quantity::is_positive(Quantity) -> bool;
    Schema::apply(Schema<'_>, &mut Value) -> Result<Vec<String>, Malformed>;
    Schema::reapply(Schema<'_>, &mut Value) -> Result<Vec<String>, Malformed>;
    Schema::merge(Schema<'_>, &mut Value, Value) -> Result<(), String>;
    tree::copy(&mut Value, &str, &Value);
    tree::fill(&mut Value, &str, &str);
    tree::fill_map(&mut Value, &str, &Value);
    tree::items(&Value) -> &[Value];
    tree::items_mut(&mut Value, &str) -> &mut [Value];
    tree::map_at(&mut Value, &str) -> &mut Value;
    tree::push(&mut Value, &str, &str);
    tree::set(&mut Value, &str, &str);
    tree::take(&mut Value, &str) -> Value;
    tree::take_entry(&mut Value, &str, &str) -> Value;
    tree::text(&Value) -> &str;
}

iterator_functions! {
    tree::entries(&Value) -> (&String, &Value);
}
