//! The shipped image, in the Pods of a real node.

#![cfg(test)]

mod charts;
mod installing;
mod joining;
mod restarts;
mod support;
mod traffic;
mod upgrade;
