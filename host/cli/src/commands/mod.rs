//! The commands.

mod audit;
mod bench;
mod build;
pub(crate) mod check;
mod comparison;
mod csr;
mod diff;
mod explain;
mod import;
mod inspect;
mod install;
mod krm;
pub(crate) mod kube;
mod machine;
mod migrate;
mod module;
mod new;
mod node;
mod operator;
mod package;
mod render;
mod replay;
mod serve;
mod ship;
mod site;
mod test;
mod token;
mod uninstall;

use clap::Args;

use crate::{Result, flags::registry::RegistryFlags};

const AFTER_HELP: &str = "\
Exit codes:
  0  clean
  1  a denial, a refused node configuration, a difference or a failed test
  2  a fault, a broken module or unreadable input

To begin:
  plimsoll check -m builtin:pod-security manifests/
  plimsoll new admission my-rules && plimsoll test my-rules";

/// Runs a Kubernetes platform's rules as sealed WebAssembly modules, with the same
/// answers in CI and in the cluster.
#[derive(clap::Parser)]
#[command(name = "plimsoll", version, after_help = AFTER_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    registry: RegistryFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Check),
    Explain(explain::Explain),
    Eval(explain::Eval),
    Render(render::Render),
    Csr(csr::Csr),
    #[command(subcommand)]
    Node(node::Node),
    New(new::New),
    Test(test::Test),
    Build(build::Build),
    Inspect(inspect::Inspect),
    Bench(bench::Bench),
    Push(ship::Push),
    Pull(ship::Pull),
    Copy(ship::Copy),
    Diff(diff::Diff),
    Replay(replay::Replay),
    Operator(Box<operator::Operator>),
    Serve(serve::Serve),
    Install(install::Install),
    Uninstall(uninstall::Uninstall),
    #[command(subcommand)]
    Module(module::Module),
    Audit(audit::Audit),
    Import(import::Import),
    Site(site::Site),
    #[command(subcommand)]
    Migrate(migrate::Migrate),
    Machine(machine::Machine),
    Token(token::Token),
    Krm(krm::Krm),
    Completions(package::Completions),
    #[command(hide = true)]
    Precompile(package::Precompile),
}

impl Cli {
    /// A parser for `check` alone. Building every command's flags takes a tenth of a short check.
    pub(crate) fn only_check() -> clap::Command {
        let check = check::Check::augment_args(clap::Command::new("check"));
        let root = clap::Command::new("plimsoll").subcommand(check).subcommand_required(true);
        RegistryFlags::augment_args(root)
    }

    pub(crate) fn run(self) -> Result {
        self.registry.install();
        match self.command {
            Command::Check(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Render(command) => command.run(),
            Command::Csr(command) => command.run(),
            Command::Node(command) => command.run(),
            Command::New(command) => command.run(),
            Command::Test(command) => command.run(),
            Command::Build(command) => command.run(),
            Command::Inspect(command) => command.run(),
            Command::Import(command) => command.run(),
            Command::Operator(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Install(command) => command.run(),
            Command::Uninstall(command) => command.run(),
            Command::Site(command) => command.run(),
            Command::Machine(command) => command.run(),
            Command::Migrate(command) => command.run(),
            Command::Bench(command) => command.run(),
            Command::Krm(command) => command.run(),
            Command::Completions(command) => command.run(<Self as clap::CommandFactory>::command()),
            Command::Precompile(command) => command.run(),
            Command::Audit(command) => command.run(),
            Command::Push(command) => command.run(),
            Command::Pull(command) => command.run(),
            Command::Copy(command) => command.run(),
            Command::Module(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Replay(command) => command.run(),
            Command::Token(command) => command.run(),
        }
    }
}
