//! The file that an export is written to before it takes its name.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{Builder, TempPath};

/// A file in the folder of its target. Where the system allows, it has no name until it is whole, so
/// not even a process that is killed leaves it behind.
#[derive(Debug)]
pub(super) struct Draft {
    pub(super) file: File,
    name: Option<TempPath>,
}

/// Who may read a draft.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Readers {
    /// Its owner alone, until it takes the mode of the file that it replaces.
    Owner,
    /// Whoever may read any new file.
    Usual,
}

impl Draft {
    pub(super) fn new(folder: &Path, readers: Readers) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder, readers) {
            return Ok(Self { file, name: None });
        }
        let named = match readers {
            Readers::Owner => Builder::new().tempfile_in(folder),
            Readers::Usual => Builder::new().make_in(folder, |path| File::create_new(path)),
        };
        let (file, name) = named?.into_parts();
        Ok(Self { file, name: Some(name) })
    }

    /// A temporary name for the draft in `folder`, from which it can be renamed.
    pub(super) fn into_path(self, folder: &Path) -> io::Result<TempPath> {
        match self.name {
            Some(name) => Ok(name),
            #[cfg(target_os = "linux")]
            None => Ok(Builder::new()
                .make_in(folder, |path| unnamed::link(&self.file, path))?
                .into_temp_path()),
            #[cfg(not(target_os = "linux"))]
            None => Err(io::Error::other(format!("a draft in {} has no name", folder.display()))),
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::Readers;

    /// `None` if the file system has no such files, or there is no `/proc` to name one through.
    pub(super) fn create(folder: &Path, readers: Readers) -> Option<File> {
        let mode = Mode::from(if readers == Readers::Owner { 0o600 } else { 0o666 });
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, mode).ok()?);
        in_proc(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, in_proc(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
