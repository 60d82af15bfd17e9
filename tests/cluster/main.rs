//! `plimsoll operator` behind a real API server, and `plimsoll serve`.

#![cfg(test)]

mod agreement;
mod api_versions;
mod approval;
mod archive;
mod audit;
mod bootstrap;
mod cel_cost;
mod certificates;
mod connecting;
mod continuous_audit;
mod corpus;
mod custom_resources;
mod defaults;
mod differential;
mod facts;
mod faults;
mod grants;
mod guest;
mod install;
mod kubectl;
mod machines;
mod migration;
mod mixed;
mod mutation;
mod offline;
mod outages;
mod process_limits;
mod recovery;
mod reference;
mod registration;
mod replicas;
mod rollback;
mod secrets;
mod serve;
mod shipping;
mod sites;
mod support;
mod tutorial;
mod type_checking;
mod unreadable;
mod validation;
mod verdicts;
mod versions;
mod waiting;
