//! Certificate requests, decided by the operator under the roles in `deploy/rbac/`.

mod daemon;
mod facts;
mod kubelet;
mod modules;
mod request;
mod resolver;
mod secrets;
mod serving;
mod support;
mod unreadable;
