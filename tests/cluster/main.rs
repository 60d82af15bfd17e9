//! `plimsoll operator` behind a real API server, and `plimsoll serve`.

#![cfg(test)]

mod approval;
mod audit;
mod bootstrap;
mod certificates;
mod connecting;
mod corpus;
mod defaults;
mod differential;
mod facts;
mod faults;
mod guest;
mod install;
mod kubectl;
mod machines;
mod migration;
mod mutation;
mod offline;
mod outages;
mod process_limits;
mod recovery;
mod registration;
mod replicas;
mod secrets;
mod serve;
mod shipping;
mod sites;
mod support;
mod verdicts;
mod versions;
