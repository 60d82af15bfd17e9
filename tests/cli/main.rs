//! The real binary, used offline.

#![cfg(test)]

mod address_space;
mod agreement;
mod api_servers;
mod authoring;
mod check;
mod corpus;
mod csr;
mod faults;
mod finalizers;
mod fuzz;
mod growth;
mod guests;
mod hidden;
mod imports;
mod input;
mod integrations;
mod layers;
mod limits;
mod manual;
mod mutation;
mod node;
mod node_programs;
mod node_render;
mod redactor;
mod registry;
mod registry_access;
mod registry_contents;
#[path = "../frozen/24ed525/api/mod.rs"]
mod released_api;
mod render;
mod replay;
mod reports;
mod repository;
mod requests;
mod secrets;
mod shell;
mod stalled_log;
#[path = "../wat/mod.rs"]
mod wat;
