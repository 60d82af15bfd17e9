//! Watches an evaluation: what it costs the API server, its steps, and the field that decided it.
//!
//! ```
//! use plimsoll_cel::{Arena, Env, Scope, Value, json, trace::{Places, Tracer}};
//!
//! let mut env = Env::new();
//! let variable = env.variable("object");
//! let program = env.compile("object.ports.all(p, p.port < 1024)")?;
//!
//! let arena = Arena::new();
//! let object = json::parse(&arena, r#"{"ports": [{"port": 80}, {"port": 8080}]}"#)?;
//! let (mut scope, mut tracer) = (Scope::new(&env, &arena), Tracer::recording());
//! scope.set(variable, object);
//! let traced = scope.trace(&program, &mut tracer);
//! assert_eq!(traced.cost, 15);
//! assert_eq!(
//!     tracer.deciding_field(&traced, &Places::of(object)),
//!     [Value::Str("ports"), Value::Int(1), Value::Str("port")]
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod causes;
pub(crate) mod cost;
mod field;
mod flow;
mod places;
mod print;
mod steps;
mod tracer;

pub(crate) use self::tracer::Observer;
pub use self::{
    cost::{CONDITIONS_LIMIT, EVALUATION_LIMIT, EXPRESSION_LIMIT},
    places::{Path, Places},
    steps::Step,
    tracer::{Definition, Traced, Tracer},
};
