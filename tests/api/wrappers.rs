//! Traces that are joined, padded, coloured or cut out of a page.

use tracenom::sched::EventKind;
use tracenom::{Format, SchedReader};

use crate::harness::{assert_one_error, data, events, read_bytes};

pub const CASES: [&str; 7] = [
    "atrace-z-joined.z",
    "block-with-warning.html",
    "colour-perf.txt",
    "gzip-zero-padding.gz",
    "script-in-marker.html",
    "simpleperf-report-sample.txt",
    "two.json",
];

const SWITCH: &str = "a-1 [000] 1.000000: sched_switch: a:1 [120] S ==> b:2 [120]";
const MARKER: &str = "a-1 [000] 1.000000: tracing_mark_write: B|1|";
const BLOCK: &str = "<script class=\"trace-data\" type=\"application/text\">";

pub fn case(name: &str) -> Vec<u8> {
    data(&format!("cases/reading/{name}"))
}

fn lines(text: impl AsRef<[u8]>) -> Vec<u64> {
    events(text).iter().map(|event| event.line).collect()
}

fn payload(text: impl AsRef<[u8]>, index: usize) -> String {
    format!("{:?}", events(text)[index].kind)
}

#[cfg(feature = "gzip")]
#[test]
fn joined_compressed_captures_are_read_whole() {
    let (joined, padded) = (case("atrace-z-joined.z"), case("gzip-zero-padding.gz"));
    assert_eq!(events(&joined).len(), 16);
    assert_eq!(events(&padded).len(), 8);
    assert_eq!(
        events([&padded[..], &joined, b"\n", &padded, SWITCH.as_bytes()].concat()).len(),
        33
    );
}

#[cfg(feature = "gzip")]
#[test]
fn other_bytes_after_a_compressed_stream_are_an_error() {
    for (name, count) in [("atrace-z-joined.z", 16), ("gzip-zero-padding.gz", 8)] {
        let items = read_bytes(Format::Sched, &[&case(name)[..], b"\x01\x02junk"].concat());
        assert_one_error(&items, "left over");
        assert_eq!(items.len(), count + 1);
    }
}

#[test]
fn a_file_that_needs_a_feature_names_it_if_it_is_off() {
    let utf16 = format!("\u{feff}{SWITCH}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (is_on, feature, bytes) in [
        (cfg!(feature = "gzip"), "`gzip` feature", case("gzip-zero-padding.gz")),
        (cfg!(feature = "utf16"), "`utf16` feature", utf16),
    ] {
        if is_on {
            assert!(!events(&bytes).is_empty());
        } else {
            assert_one_error(&read_bytes(Format::Sched, &bytes), feature);
            assert_one_error(&read_bytes(Format::Profile, &bytes), feature);
            assert!(crate::harness::any(&bytes).unwrap_err().to_string().contains(feature));
        }
    }
}

#[test]
fn joined_json_pages_and_text_are_read_whole() {
    assert_eq!(events(case("two.json")).len(), 10);
    let json = format!(
        r#"{{"a": "}}\"{{", "b": {{"systemTraceEvents": null}}, "systemTraceEvents": "{SWITCH}"}}"#
    );
    let page = format!("<html>\n{BLOCK}\n{SWITCH}\n</script>\n</html>\n");
    for first in [&json, &page] {
        for second in [&json, &format!("\u{feff}{json}"), &page, &format!("{SWITCH}\n")] {
            assert_eq!(events(format!("{first}{second}")).len(), 2, "{first}{second}");
        }
    }
    let cut = format!("{json}\n{}", &json[..20]);
    assert_one_error(&read_bytes(Format::Sched, cut.as_bytes()), "cut short");
}

#[test]
fn an_end_tag_in_a_marker_does_not_end_its_block() {
    let page = case("script-in-marker.html");
    assert_eq!(lines(&page), [5, 6, 7, 8, 9, 10]);
    assert!(payload(&page, 1).contains("<script>x</script>"));
    for after in ["", "\n", &format!("{SWITCH}\n")] {
        let page = format!("<html>\n{BLOCK}\n{MARKER}x</script>y\n{after}</script>\n</html>");
        assert!(payload(&page, 0).contains("x</script>y"), "{page}");
    }
}

#[test]
fn an_end_tag_may_follow_the_last_event_on_its_line() {
    let second = format!("{BLOCK}\n{SWITCH}</script>");
    for (after, expected) in [
        (String::new(), &[3][..]),
        ("\n\n</body>\n".into(), &[3]),
        (format!("\n{second}"), &[3, 5]),
        (second, &[3, 4]),
    ] {
        let page = format!("<html>\n{BLOCK}\n{SWITCH}</script>{after}");
        assert_eq!(lines(&page), expected, "{page}");
        assert!(events(&page).iter().all(|event| event.extra.is_empty()), "{page}");
    }
}

#[test]
fn a_block_is_read_whatever_comes_before_its_first_event() {
    let found = events(case("block-with-warning.html"));
    assert_eq!(found.iter().filter(|it| matches!(it.kind, EventKind::Switch(_))).count(), 5);
    assert!(matches!(&found[1].kind, EventKind::Lost(lost) if lost.count == Some(5)));
    assert_eq!(found.len(), 6);
    assert_eq!(lines(format!("<html>\n{BLOCK}\nadb: a warning\n\n{SWITCH}\n</script>")), [5]);
}

#[test]
fn simpleperf_tracepoints_get_one_error_that_names_the_format() {
    let items = read_bytes(Format::Sched, &case("simpleperf-report-sample.txt"));
    assert_one_error(&items, "simpleperf");
    assert_eq!(items.len(), 1);
}

#[test]
fn colour_codes_of_a_search_are_dropped() {
    let text = case("colour-perf.txt");
    assert_eq!(SchedReader::new(&text[..]).switches().map(Result::unwrap).count(), 4);
    let plain = events(SWITCH);
    assert_eq!(events(SWITCH.replace("a:1", "\x1b[01;31m\x1b[Ka:1\x1b[m\x1b[K")), plain);
    assert_eq!(events(SWITCH.replace("sched_switch", "\x1b[1m\x1b[31msched_switch\x1b[0m")), plain);
}

#[test]
fn colour_codes_that_a_program_traced_are_kept() {
    let text = format!("\x1b[32mme\x1b[0m$ cat trace\n{MARKER}\x1b[31mred\x1b[0m\n");
    assert!(payload(text, 0).contains("[31mred"));
}

#[test]
fn text_cut_out_of_an_old_page_loses_its_escaped_line_ends() {
    let plain = format!("# tracer: nop\n#\n{SWITCH}\n{MARKER}x\n");
    let escaped = plain.replace('\n', "\\n\\\n");
    assert_eq!(events(&escaped), events(&plain));
    let closed = escaped
        + " dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n\";\n</script>\n";
    assert_eq!(events(closed), events(&plain));
}
