//! Static checks of an expression: its types and its cost.
//!
//! Declare the variables in [`Declarations`], and check each [`Parsed`] expression against them.
//! [`policy`] does that for every expression of an admission policy.
//!
//! ```
//! use plimsoll_cel::check::{Bounds, Declarations, Dialect, Parsed, Type};
//!
//! let mut names = Declarations::new(Dialect::New);
//! names.variable("self", Type::object("Spec", [("hosts", Type::list(Type::String))]));
//!
//! let parsed = Parsed::new("self.hosts.all(host, host != '')")?;
//! let checked = names.check(&parsed);
//! assert_eq!((checked.errors(), checked.result()), (&[][..], &Type::Bool));
//! let sizes = |path: &[&str]| (path == ["self", "hosts"]).then_some(Bounds::at_most(10));
//! assert_eq!(checked.cost(&sizes).max, 43);
//!
//! let parsed = Parsed::new("size(self.host) > 1")?;
//! let error = names.check(&parsed).errors()[0].to_string();
//! assert_eq!(error, "`Spec` has no field `host` (did you mean `hosts`?)");
//! # Ok::<(), plimsoll_cel::CompileError>(())
//! ```

mod bounds;
mod call_cost;
mod calls;
mod checked;
mod checker;
mod cost;
mod declarations;
mod fields;
mod inputs;
mod kinds;
mod least_cost;
mod literals;
mod macros;
mod parsed;
pub mod policy;
mod signatures;
mod tree;
mod types;
mod unify;

pub use self::{
    bounds::Bounds,
    checked::Checked,
    cost::Sizes,
    declarations::{Declarations, Dialect},
    parsed::Parsed,
    types::{Struct, Structure, Type},
};
