use std::io::Read;

use tempfile::TempDir;

use super::*;

const OLD: &str = "export: old";
const NEW: &str = "export: new";
const TRACE: &str = "a trace";

fn is_export(mut file: &File) -> io::Result<bool> {
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    Ok(text.starts_with("export"))
}

/// A folder with the file `out`, if it is given contents.
fn folder(contents: Option<&str>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    if let Some(contents) = contents {
        fs::write(&out, contents).unwrap();
    }
    (folder, out)
}

fn to(path: impl Into<PathBuf>) -> Destination {
    Destination::new(path, is_export)
}

fn start(destination: Destination) -> Result<Output> {
    let mut output = destination.open()?;
    output.write_all(NEW.as_bytes())?;
    Ok(output)
}

fn export(destination: Destination) -> Result<()> {
    start(destination)?.finish()
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[track_caller]
fn assert_refused(result: Result<()>, reason: &str) {
    let error = result.unwrap_err();
    assert!(error.path().is_some() && error.to_string().ends_with(reason), "{error}");
}

#[test]
fn nothing_an_empty_file_and_an_export_are_replaced_only_when_finished() {
    for before in [None, Some(""), Some(OLD)] {
        let (folder, out) = folder(before);
        drop(start(to(&out)).unwrap());
        assert_eq!(fs::read_to_string(&out).ok().as_deref(), before);
        assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(before.is_some()));
        export(to(&out)).unwrap();
        assert_eq!(text(&out), NEW);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn another_file_is_replaced_only_by_force() {
    let (_folder, out) = folder(Some(TRACE));
    assert_refused(to(&out).open().map(drop), NOT_OURS);
    drop(start(to(&out).force(true)).unwrap());
    assert_eq!(text(&out), TRACE);
    export(to(&out).force(true)).unwrap();
    assert_eq!(text(&out), NEW);
}

#[test]
fn a_file_that_appears_during_the_export_is_kept() {
    let (_folder, out) = folder(None);
    let output = start(to(&out)).unwrap();
    fs::write(&out, TRACE).unwrap();
    assert_refused(output.finish(), NOT_OURS);
    assert_eq!(text(&out), TRACE);
}

#[test]
fn a_partial_export_makes_a_new_file_but_replaces_one_only_by_force() {
    let (_folder, out) = folder(None);
    start(to(&out)).unwrap().finish_partial().unwrap();
    assert_eq!(text(&out), NEW);
    fs::write(&out, OLD).unwrap();
    assert_refused(start(to(&out)).unwrap().finish_partial(), PARTIAL);
    assert_eq!(text(&out), OLD);
    start(to(&out).force(true)).unwrap().finish_partial().unwrap();
    assert_eq!(text(&out), NEW);
}

#[test]
fn an_input_is_kept_under_any_name_even_by_force() {
    let (folder, out) = folder(Some(OLD));
    let link = folder.path().join("link");
    fs::hard_link(&out, &link).unwrap();
    for input in [out.clone(), folder.path().join("./out"), link] {
        assert_refused(export(to(&out).input("missing").input(input).force(true)), IS_INPUT);
    }
    assert_eq!(text(&out), OLD);
}

/// The test runs itself again, with the output file as its standard input.
#[test]
fn standard_input_is_kept_even_by_force() {
    const OUT: &str = "TRACENOM_TEST_OUT";
    if let Some(out) = std::env::var_os(OUT) {
        return assert_refused(export(to(out).input("-").force(true)), IS_INPUT);
    }
    let (_folder, out) = folder(Some(TRACE));
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("standard_input_is_kept_even_by_force")
        .env(OUT, &out)
        .stdin(File::open(&out).unwrap())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&child.stdout).contains(" 1 passed"), "{child:?}");
    assert_eq!(text(&out), TRACE);
}

#[test]
fn another_hard_link_keeps_the_old_export() {
    let (folder, out) = folder(Some(OLD));
    let link = folder.path().join("link");
    fs::hard_link(&out, &link).unwrap();
    export(to(&out)).unwrap();
    assert_eq!([text(&out), text(&link)], [NEW, OLD]);
}

#[test]
fn a_folder_and_a_path_in_no_folder_are_errors() {
    let (folder, out) = folder(None);
    assert!(to(folder.path()).force(true).open().is_err());
    assert!(to(out.join("deeper")).open().is_err());
}

#[cfg(unix)]
mod unix {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_new_file_has_the_usual_mode_and_an_old_one_keeps_its_own() {
        let (folder, out) = folder(None);
        let usual = folder.path().join("usual");
        fs::write(&usual, "").unwrap();
        export(to(&out)).unwrap();
        assert_eq!(mode(&out), mode(&usual));
        for old_mode in [0o600, 0o666, 0o640] {
            fs::set_permissions(&out, PermissionsExt::from_mode(old_mode)).unwrap();
            export(to(&out)).unwrap();
            assert_eq!(mode(&out), old_mode);
        }
        fs::set_permissions(&out, PermissionsExt::from_mode(0o444)).unwrap();
        assert_refused(export(to(&out)), READ_ONLY);
        export(to(&out).force(true)).unwrap();
        assert_eq!(mode(&out), 0o444);
    }

    #[test]
    fn symbolic_links_stay_and_their_target_follows_the_rules() {
        for (before, after) in [(None, NEW), (Some(OLD), NEW), (Some(TRACE), TRACE)] {
            let (folder, out) = folder(before);
            let [first, second] = ["first", "sub/second"].map(|name| folder.path().join(name));
            fs::create_dir(folder.path().join("sub")).unwrap();
            symlink("sub/second", &first).unwrap();
            symlink("../out", &second).unwrap();
            assert_eq!(export(to(&first)).is_ok(), after == NEW);
            assert!(first.is_symlink() && second.is_symlink());
            assert_eq!(text(&out), after);
            assert_refused(export(to(&first).input(&out)), IS_INPUT);
        }
    }

    #[test]
    fn a_loop_of_links_is_an_error() {
        let (_folder, out) = folder(None);
        symlink("out", &out).unwrap();
        assert!(export(to(&out).force(true)).is_err() && out.is_symlink());
    }

    #[test]
    fn a_fifo_is_written_in_place() {
        let (_folder, out) = folder(None);
        assert!(std::process::Command::new("mkfifo").arg(&out).status().unwrap().success());
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| text(&out));
            export(to(&out).input(&out)).unwrap();
            assert_eq!(reader.join().unwrap(), NEW);
        });
        assert!(fs::metadata(&out).unwrap().file_type().is_fifo());
    }

    #[test]
    fn an_open_descriptor_is_written_in_place_if_its_file_is_empty() {
        let (_folder, out) = folder(Some(""));
        let mut file = File::options().read(true).write(true).open(&out).unwrap();
        export(to(format!("/dev/fd/{}", file.as_raw_fd()))).unwrap();
        let mut seen = String::new();
        io::Seek::rewind(&mut file).unwrap();
        file.read_to_string(&mut seen).unwrap();
        assert_eq!(seen, NEW);
        assert_refused(export(to(format!("/dev/fd/{}", file.as_raw_fd()))), NOT_EMPTY);
    }
}
