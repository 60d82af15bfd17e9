//! The real binary, used offline.

#![cfg(test)]

mod address_space;
mod adoption;
mod agreement;
mod api_servers;
mod authoring;
mod charts;
mod check;
mod comparisons;
mod conftest;
mod corpus;
mod csr;
mod custom_resources;
mod exemptions;
mod explain;
mod faults;
mod finalizers;
mod fuzz;
mod growth;
mod guests;
mod hidden;
mod imports;
mod input;
mod integrations;
mod keyless;
mod kubernetes_versions;
mod languages;
mod layers;
mod limits;
mod manual;
mod mixed;
mod mutation;
mod node;
mod node_convert;
mod node_fleet;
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
mod repositories;
mod repository;
mod reproducible;
mod requests;
mod secrets;
mod shell;
mod stalled_log;
mod strict;
mod validation;
#[path = "../wat/mod.rs"]
mod wat;
