//! Text as people save it, wrap it, and mistake other files for it.

use tracenom::sched::Event;
use tracenom::{AnyReader, Format, ProfileReader};

use crate::generate::sched::{self, DIALECTS, Dialect};
use crate::harness::{any, assert_one_error, data, events, path, read_bytes, samples, shown};

pub fn variants(text: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let text = str::from_utf8(text).unwrap().replace('\r', "");
    let crlf = text.replace('\n', "\r\n");
    #[cfg(feature = "utf16")]
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{crlf}").encode_utf16().flat_map(bytes).collect()
    };
    vec![
        ("CRLF", crlf.clone().into()),
        ("CR CR LF", text.replace('\n', "\r\r\n").into()),
        ("BOM", format!("\u{feff}{text}").into()),
        #[cfg(feature = "utf16")]
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        #[cfg(feature = "utf16")]
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("blank lines", format!("\n \n{}\n", text.replace('\n', "\n\n")).into()),
        ("trailing spaces", text.replace('\n', "  \n").into()),
        ("no final newline", text.trim_end_matches('\n').into()),
        ("prompt", format!("me@host:~$ sudo cat trace | grep sched_switch\n$ ls\n{text}").into()),
    ]
}

pub fn wrappers(text: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let text = str::from_utf8(text).unwrap();
    let decoy = text.lines().next().unwrap();
    let viewer = format!(
        "<script>\nvar a = `\n{decoy}\n`; query('<script class=\"trace-data\">');\n</script>"
    );
    let block = |data: &str| {
        format!("  <script class=\"trace-data\" type=\"application/text\">\n{data}  </script>\n")
    };
    let blocks = [
        block("PROCESS DUMP\nroot 1 0 init\n"),
        block(&format!("# tracer: nop\n{text}")),
        block("{\"a\": []}"),
    ];
    let old = text.replace('\n', "\\n\\\n")
        + "   dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n\";";
    #[allow(unused_mut)]
    let mut wrappers: Vec<(_, Vec<u8>)> = vec![
        ("page", format!("<!DOCTYPE html>\n{viewer}\n{}</html>\n", blocks.concat()).into()),
        (
            "old page",
            format!("<html>\n{viewer}\n<script>\n  var linuxPerfData = \"\\\n{old}\n</script>\n")
                .into(),
        ),
        (
            "JSON",
            serde_json::json!({"a": [1, "b"], "systemTraceEvents": text, "z": "x"})
                .to_string()
                .into(),
        ),
        ("atrace", format!("capturing trace... done\nTRACE:\n# tracer: nop\n{text}").into()),
    ];
    #[cfg(feature = "gzip")]
    {
        use crate::harness::gzip;
        let mut atrace = b"capturing trace... done\nTRACE:\n".to_vec();
        let mut zlib =
            flate2::read::ZlibEncoder::new(text.as_bytes(), flate2::Compression::default());
        std::io::Read::read_to_end(&mut zlib, &mut atrace).unwrap();
        let members = [gzip(&text.as_bytes()[..99]), gzip(&text.as_bytes()[99..])].concat();
        wrappers.extend([
            ("gzip", members),
            ("atrace -z", atrace),
            ("gzipped page", gzip(&wrappers[0].1)),
        ]);
    }
    wrappers
}

fn unnumbered(text: &[u8]) -> Vec<Event> {
    let mut events = events(text);
    events.iter_mut().for_each(|event| event.line = 0);
    events
}

#[test]
fn a_saved_or_wrapped_trace_gives_the_events_of_the_clean_one() {
    for dialect in DIALECTS {
        let clean = sched::text(1, dialect, 3000);
        for (name, bytes) in variants(&clean)
            .into_iter()
            .chain(wrappers(&clean).into_iter().filter(|_| dialect == Dialect::Tracefs))
        {
            assert_eq!(unnumbered(&bytes), unnumbered(&clean), "{dialect:?}, {name}");
            assert_eq!(any(&bytes).unwrap().format(), Format::Sched, "{dialect:?}, {name}");
        }
    }
}

#[test]
fn crlf_does_not_change_a_name_that_holds_a_line_feed() {
    let clean = data("sched/tracefs-awkward-default.txt");
    assert_eq!(events(bstr::ByteSlice::replace(&clean[..], "\n", "\r\n")), events(clean));
}

#[test]
fn a_saved_profile_gives_the_entries_of_the_clean_one() {
    let typed = b"7\tstate\tMPI_Send\tred\n8\t3\tstate\tMPI_Recv\tblue\t1\t1\ttag\n".to_vec();
    for clean in [typed, data("slog/v07-tiny.profile.txt"), data("slog/v09-tiny.profile.txt")] {
        for (name, bytes) in variants(&clean) {
            assert_eq!(
                shown(ProfileReader::new(&bytes[..]).entries()),
                read_bytes(Format::Profile, &clean),
                "{name}"
            );
            assert_eq!(any(&bytes).unwrap().format(), Format::Profile, "{name}");
        }
    }
}

#[test]
fn a_page_keeps_its_line_numbers_past_megabytes_of_script() {
    let line = String::from_utf8(sched::text(1, Dialect::Tracefs, 1)).unwrap();
    let page =
        format!("<html>\n{}\n<script class=\"trace-data\">\n{line}</script>", "x".repeat(3 << 20));
    assert_eq!(events(&page).iter().map(|event| event.line).collect::<Vec<_>>(), [4]);
    assert_one_error(&read_bytes(Format::Sched, &page.as_bytes()[..page.len() - 9]), "cut short");
}

#[test]
fn a_file_that_is_no_text_trace_gets_one_error_that_says_what_it_is() {
    let noise: Vec<_> = (0..5000_u32).map(|it| (it * it / 7) as u8).collect();
    let text = sched::text(1, Dialect::Tracefs, 3000);
    let led_by = |magic: &[u8]| [magic, &noise].concat();
    for (bytes, cause) in [
        (led_by(b"PERFFILE"), "`perf script`"),
        (led_by(b"\x0a\x5c\x32\x50\x0a\x0c\x08\x06"), "Perfetto trace"),
        (led_by(b"\xff\xd8\xff\xe0"), "JPEG"),
        (led_by(b"\xfd7zXZ\0"), "`xz -d`"),
        (led_by(b""), "binary data"),
        (text.iter().flat_map(|&byte| [byte, 0]).collect(), "no byte order mark"),
        (text.iter().map(|&byte| if byte == b'\n' { b'\r' } else { byte }).collect(), "CR alone"),
        (b"Dear reader,\nthis is a letter.\n".to_vec(), "not a scheduler trace"),
        (b"<!DOCTYPE html>\n<p>Hello</p>\n".to_vec(), "no systrace data"),
        (b"{\"traceEvents\": []}".to_vec(), "no `systemTraceEvents`"),
    ] {
        let items = read_bytes(Format::Sched, &bytes);
        assert_one_error(&items, cause);
        assert_eq!(items.len(), 1);
    }
    assert_eq!(read_bytes(Format::Sched, b"# tracer: nop\n#\n"), []);
}

#[test]
fn a_reader_that_gets_another_format_names_the_reader_to_use() {
    let readers = [
        (Format::Sched, "SchedReader"),
        (Format::Profile, "ProfileReader"),
        (Format::Clog1, "ClogReader"),
        (Format::Clog2, "ClogReader"),
        (Format::Slog1, "SlogReader"),
        (Format::Slog2, "Slog2Reader"),
    ];
    for (format, bytes) in samples() {
        assert_eq!(any(&bytes).unwrap().format(), format);
        let right = readers.iter().find(|(it, _)| *it == format).unwrap().1;
        for (wrong, _) in readers.iter().filter(|(_, reader)| *reader != right) {
            assert_one_error(&read_bytes(*wrong, &bytes), right);
        }
    }
    for (format, _) in &readers[2..] {
        assert_one_error(&read_bytes(*format, b""), "empty");
    }
    let error = AnyReader::open(path("sched")).unwrap_err();
    assert_eq!(error.path(), Some(&*path("sched")));
}

#[test]
fn an_error_quotes_its_line_as_text() {
    let items =
        read_bytes(Format::Sched, b"a-7 [000] 5.000100: sched_switch: \x1b[2J\xc2\x9b\xff\n");
    assert_one_error(&items, r"found `\u{1b}[2J\u{9b}\xff`");
}
