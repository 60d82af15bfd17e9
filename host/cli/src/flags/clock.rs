//! The flag that fixes the time of an admission request.

use jiff::Timestamp;
use plimsoll_engine::admission::parse_moment;

#[derive(Debug, clap::Args)]
pub(crate) struct ClockFlags {
    /// Judge the expiry of exemptions at this date or time, such as 2030-01-31 [default: the present]
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    pub(crate) now: Option<Timestamp>,
}
