//! The folder that `perf record --threads` makes, with one file of bare records for each thread.

use std::path::Path;

use super::member::Member;
use crate::error::{ErrorKind, Result};
use crate::input::{Input, Origin};

const MAX_MEMBERS: usize = 4096;

const ALONE: &str = "this is only the `data` file of a folder that `perf record --threads` made, \
    and the samples are in the files beside it: open the folder";

/// Opens `data.0` and those after it, beside the file of `origin`. A missing one is an error.
pub(super) fn members(origin: &Origin) -> Result<Vec<Member>> {
    let folder =
        origin.folder.as_ref().ok_or_else(|| origin.error(ErrorKind::Unsuitable(ALONE)))?;
    let last = last_number(folder).map_err(|error| Origin::of(folder).error(error))?;
    let open = |number| Input::open(&folder.join(format!("data.{number}"))).map(Member::of_file);
    (0..=last).map(open).collect()
}

fn last_number(folder: &Path) -> Result<usize> {
    let mut last = 0;
    for entry in folder.read_dir()? {
        let name = entry?.file_name();
        let number = name.to_str().and_then(|name| name.strip_prefix("data.")?.parse().ok());
        last = last.max(number.unwrap_or(0));
    }
    if last >= MAX_MEMBERS {
        return Err(ErrorKind::limit(MAX_MEMBERS, "files in a recording's folder").into());
    }
    Ok(last)
}
