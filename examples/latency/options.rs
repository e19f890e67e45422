//! The command line.

use std::ffi::OsString;

use lexopt::prelude::*;
use tracenom::analysis::sched::{ThreadFilter, Window};

use crate::common;

const USAGE: &str = "usage: latency FILE [--by thread|process|cpu] [--thread TID|NAME]... [--from SECONDS] [--to SECONDS] [--worst N] [--rows N] [--kallsyms FILE]";

/// What a row of the table stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum By {
    Thread,
    Process,
    Cpu,
}

pub struct Options {
    pub by: By,
    pub path: OsString,
    pub kallsyms: Option<OsString>,
    pub threads: ThreadFilter,
    pub window: Window,
    pub worst: usize,
    pub rows: usize,
}

impl Options {
    pub fn parse() -> common::Result<Self> {
        let (mut path, mut threads, mut from, mut to) = (None, ThreadFilter::new(), None, None);
        let (mut worst, mut rows, mut kallsyms) = (10, usize::MAX, None);
        let (mut by, mut names_threads) = (By::Thread, false);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("by") => {
                    by = match parser.value()?.to_str() {
                        Some("thread") => By::Thread,
                        Some("process") => By::Process,
                        Some("cpu") => By::Cpu,
                        _ => return Err("`--by` takes `thread`, `process` or `cpu`".into()),
                    }
                }
                Long("thread") => {
                    threads.add(&parser.value()?.string()?);
                    names_threads = true;
                }
                Long("from") => from = Some(parser.value()?.string()?),
                Long("to") => to = Some(parser.value()?.string()?),
                Long("worst") => worst = parser.value()?.parse()?,
                Long("rows") => rows = parser.value()?.parse()?,
                Long("kallsyms") => kallsyms = Some(parser.value()?),
                Value(value) if path.is_none() => path = Some(value),
                _ => return Err(USAGE.into()),
            }
        }
        if by == By::Cpu && names_threads {
            return Err("`--by cpu` counts every thread, so it takes no `--thread`".into());
        }
        let window = Window::in_seconds(from.as_deref(), to.as_deref())?;
        Ok(Self { by, path: path.ok_or(USAGE)?, kallsyms, threads, window, worst, rows })
    }
}
