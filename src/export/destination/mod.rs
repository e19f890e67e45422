//! Writing an export to a path without destroying what is there.

mod draft;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use self::draft::{Draft, Readers};
use crate::error::{Error, Result};

/// The path that stands for standard input or output.
const STANDARD_STREAM: &str = "-";

/// Linux gives up after this many symbolic links, too.
const MAX_LINKS: usize = 40;

const IS_INPUT: &str = "the output is also the input";
const NOT_OURS: &str = "this is not an earlier export, so it is kept: `--force` replaces it";
const NOT_EMPTY: &str = "this open file is not empty, so it is kept: `--force` replaces it";
const READ_ONLY: &str = "this file is read-only, so it is kept: `--force` replaces it";
const PARTIAL: &str = "the trace had errors, so the earlier export is kept: `--force` replaces it";

/// Where an export goes, and what it may replace there.
///
/// | at the path | what happens |
/// |---|---|
/// | nothing | a file appears when the export is finished, with the mode of any new file |
/// | an earlier export, or an empty file | it is replaced when the export is finished, and keeps its mode |
/// | any other file, a read-only file, or a block device | an error, unless [`force`](Self::force) is set |
/// | an [`input`](Self::input), under any name | an error |
/// | a symbolic link, even one that dangles | the link stays, and these rules hold for its target |
/// | a FIFO, a character device, an empty file as `/dev/fd/N`, or `-` for standard output | it is written as the export goes |
///
/// A file is replaced by renaming a new one over it, so its other hard links keep the old contents.
///
/// ```
/// # #[cfg(feature = "perfetto")] {
/// use tracenom::export::{Destination, perfetto};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run.pftrace");
/// let reader = tracenom::AnyReader::open("tests/data/clog/comms.clog2")?;
/// let mut output = Destination::new(&path, perfetto::is_export).open()?;
/// perfetto::write(reader, &mut output, |error| eprintln!("{error}"))?;
/// assert!(!path.exists());
/// output.finish()?;
/// assert!(path.exists());
/// # }
/// # Ok::<(), tracenom::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    is_export: fn(&File) -> io::Result<bool>,
    inputs: Vec<PathBuf>,
    force: bool,
}

impl Destination {
    /// A destination at `path`. `is_export` tells whether a file there is an earlier export.
    pub fn new(path: impl Into<PathBuf>, is_export: fn(&File) -> io::Result<bool>) -> Self {
        Self { path: path.into(), is_export, inputs: vec![], force: false }
    }

    /// Names a file that the export reads, and so must never write. `-` is standard input.
    #[must_use]
    pub fn input(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(path.into());
        self
    }

    /// Sets whether any file but an input may be replaced.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Starts the export. No file at the path changes yet.
    ///
    /// # Errors
    ///
    /// If the path cannot be written, or holds something that must be kept. The second is an I/O
    /// error of the kind [`AlreadyExists`](ErrorKind::AlreadyExists).
    pub fn open(self) -> Result<Output> {
        let writer = self.writer().map_err(|error| self.locate(error))?;
        Ok(Output { destination: self, writer })
    }

    fn writer(&self) -> io::Result<Writer> {
        self.check_inputs()?;
        if self.path == Path::new(STANDARD_STREAM) {
            return Ok(Writer::Stdout(io::stdout()));
        }
        let found = metadata(&self.path)?;
        if found.as_ref().is_some_and(is_block_device) && !self.force {
            return Err(refusal(NOT_OURS));
        }
        if found.is_some_and(|it| !it.is_file()) {
            return File::options().write(true).open(&self.path).map(Writer::Stream);
        }
        let Some(target) = follow_links(&self.path)? else {
            // Such a file cannot be replaced at the end, so it must have nothing to lose.
            if !self.force && fs::metadata(&self.path)?.len() > 0 {
                return Err(refusal(NOT_EMPTY));
            }
            return File::create(&self.path).map(Writer::Stream);
        };
        let readers = self.replaceable(&target)?.map_or(Readers::Usual, |_| Readers::Owner);
        let draft = Draft::new(folder_of(&target), readers)?;
        Ok(Writer::Draft { draft, target })
    }

    fn check_inputs(&self) -> io::Result<()> {
        let Some(output) = identity(&self.path, Handle::stdout) else { return Ok(()) };
        let mut inputs = self.inputs.iter().filter_map(|input| identity(input, Handle::stdin));
        if inputs.any(|input| input == output) { Err(refusal(IS_INPUT)) } else { Ok(()) }
    }

    /// The file at `target`, if there is one. It is an error if that file must be kept.
    fn replaceable(&self, target: &Path) -> io::Result<Option<Metadata>> {
        let Some(old) = metadata(target)? else { return Ok(None) };
        if !old.is_file() {
            Err(ErrorKind::AlreadyExists.into())
        } else if self.force {
            Ok(Some(old))
        } else if old.len() > 0 && !(self.is_export)(&File::open(target)?)? {
            Err(refusal(NOT_OURS))
        } else if old.permissions().readonly() {
            Err(refusal(READ_ONLY))
        } else {
            Ok(Some(old))
        }
    }

    /// Gives the draft its name. The target is checked again, since an export can take minutes.
    fn install(&self, draft: Draft, target: &Path) -> io::Result<()> {
        match self.replaceable(target)? {
            Some(old) => {
                copy_owner(&old, &draft.file);
                draft.file.set_permissions(old.permissions())?;
                // Without this, a crash just after the renaming could leave neither export.
                draft.file.sync_all()?;
                draft.into_path(folder_of(target))?.persist(target)?
            }
            None => draft.into_path(folder_of(target))?.persist_noclobber(target)?,
        };
        Ok(())
    }

    fn locate(&self, error: io::Error) -> Error {
        Error::from(error).in_file(Some(&self.path.as_path().into()))
    }
}

/// An export on its way to a [`Destination`]. Dropping it unfinished leaves every file as it was.
#[derive(Debug)]
#[must_use = "the file appears only when the output is finished"]
pub struct Output {
    destination: Destination,
    writer: Writer,
}

#[derive(Debug)]
enum Writer {
    Stdout(io::Stdout),
    Stream(File),
    /// A temporary file in the folder of `target`, which is no symbolic link.
    Draft {
        draft: Draft,
        target: PathBuf,
    },
}

impl Output {
    /// Puts the export in its place.
    ///
    /// # Errors
    ///
    /// As [`Destination::open`].
    pub fn finish(mut self) -> Result<()> {
        let done = self.flush().and_then(|()| match self.writer {
            Writer::Draft { draft, target } => self.destination.install(draft, &target),
            Writer::Stdout(_) | Writer::Stream(_) => Ok(()),
        });
        done.map_err(|error| self.destination.locate(error))
    }

    /// As [`finish`](Self::finish), for an export that lacks what was damaged in its trace.
    ///
    /// # Errors
    ///
    /// Also if it would replace an earlier export, unless [`force`](Destination::force) is set.
    pub fn finish_partial(self) -> Result<()> {
        if let Writer::Draft { target, .. } = &self.writer
            && !self.destination.force
            && fs::metadata(target).is_ok_and(|old| old.len() > 0)
        {
            return Err(self.destination.locate(refusal(PARTIAL)));
        }
        self.finish()
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.writer {
            Writer::Stdout(stdout) => stdout,
            Writer::Stream(file) => file,
            Writer::Draft { draft, .. } => &mut draft.file,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

fn refusal(reason: &'static str) -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, reason)
}

/// What `path` leads to, or `None` if there is nothing.
fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// A handle that is equal for all names of a regular file. Anything else has none.
fn identity(path: &Path, standard_stream: fn() -> io::Result<Handle>) -> Option<Handle> {
    if path == Path::new(STANDARD_STREAM) {
        standard_stream().ok().filter(|it| it.as_file().metadata().is_ok_and(|it| it.is_file()))
    } else {
        // Opening a FIFO would wait for its other end.
        path.is_file().then(|| Handle::from_path(path).ok())?
    }
}

/// The path at the end of a chain of symbolic links, where nothing need exist.
///
/// It is `None` if the chain names an open descriptor, as `/dev/stdout` does. Whoever holds that
/// descriptor would not see a file that was renamed into place.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        let folder = folder_of(&path).canonicalize()?;
        if folder.ends_with("fd") && (folder.starts_with("/proc") || folder == Path::new("/dev/fd"))
        {
            return Ok(None);
        }
        if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(path.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(unix)]
fn is_block_device(metadata: &Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_block_device(&metadata.file_type())
}

#[cfg(not(unix))]
fn is_block_device(_: &Metadata) -> bool {
    false
}

/// Keeps the group and the owner, as far as this user is allowed to give a file away.
#[cfg(unix)]
fn copy_owner(old: &Metadata, new: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(new, None, Some(old.gid()));
    let _ = fchown(new, Some(old.uid()), None);
}

#[cfg(not(unix))]
fn copy_owner(_: &Metadata, _: &File) {}
