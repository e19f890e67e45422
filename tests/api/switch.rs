//! `parse_sched_switch`.

use tracenom::{SchedSwitch, parse_sched_switch};

const KEYED: &str = "prev_comm=Web Content prev_pid=7 prev_prio=-1 prev_state=D|K ==> next_comm=kworker/u8:2 next_pid=8 next_prio=120";
const COMPACT: &str = "Web Content:7 [4294967295] D|K ==> kworker/u8:2:8 [120]";

#[test]
fn every_form_and_prefix_gives_the_same_switch_with_no_allocation() {
    let expected = parse_sched_switch(KEYED).unwrap();
    let SchedSwitch { prev_comm, prev_pid, prev_prio, prev_state, next_comm, next_pid, next_prio } =
        &expected;
    assert!(*prev_comm == "Web Content" && *prev_state == "D|K" && *next_comm == "kworker/u8:2");
    assert_eq!([*prev_pid, *prev_prio, *next_pid, *next_prio], [7, -1, 8, 120]);
    for prefix in [
        "",
        "sched_switch: ",
        "sched:sched_switch: ",
        "sched_switch:         ",
        "     Web Content-7       [002] d..2.    16.094314: sched_switch: ",
        "     Web Content     7 [002]    23.929687:       sched:sched_switch: ",
        "a-7 [0] 1.5: sched_switch: ",
    ] {
        for (payload, end) in
            [(KEYED, ""), (COMPACT, ""), (KEYED, " delay=1\r\n"), (COMPACT, " \n")]
        {
            let line = format!("{prefix}{payload}{end}");
            let allocations = allocation_counter::measure(|| {
                assert_eq!(line.parse::<SchedSwitch>().unwrap(), expected)
            });
            assert_eq!(allocations.count_total, 0, "{line}");
        }
    }
}

#[test]
fn display_writes_the_kernels_form_and_parses_back() {
    assert_eq!(parse_sched_switch(COMPACT).unwrap().to_string(), KEYED);
    for text in [
        "a\nb:1 [2] W ==> \n:3 [4]",
        ":0 [120] R+ ==> a:1 [2] S ==> b:192 [120]",
        "task a:7 [120] ==> b:8 [120]",
        "prev_comm=x next_pid=2 prev_pid=0x1 (1) prev_prio=0x78 (120) prev_state=0x80 (128) next_comm= next_comm=y next_pid=0x0 (0) next_prio=0xffffffff (-1)",
    ] {
        let switch = parse_sched_switch(text).unwrap();
        assert_eq!(parse_sched_switch(&switch.to_string()).unwrap(), switch, "{text}");
    }
}

#[test]
fn an_error_says_where_and_what_was_expected() {
    for (text, offset, expected) in [
        (KEYED.replace("pid=7", "pid=2147483648"), 31, "a number that fits"),
        (KEYED.replace("prio=120", "prio=4294967296"), 109, "a number that fits"),
        (COMPACT.replace(":8 ", ":99999999999999999999 "), 48, "a number that fits"),
        (KEYED.replace(" prev_prio", " prio"), 32, "`prev_prio=`"),
        (KEYED.replace("D|K", "D|"), 59, "a task state"),
        (format!("{KEYED}x"), 112, "the end of the line"),
        (format!("{KEYED}\n{KEYED}"), 113, "one record"),
        (
            format!("a-7 [000] 1.000000: tracing_mark_write: sched_switch: {COMPACT}"),
            0,
            "`sched_switch`",
        ),
        (String::new(), 0, "`prev_comm=`"),
    ] {
        let error = parse_sched_switch(&text).unwrap_err();
        assert!(error.to_string().contains(expected), "{text}: {error}");
        assert_eq!(error.position().unwrap().offset, offset, "{text}: {error}");
    }
}

#[test]
fn a_line_end_within_a_name_survives_display() {
    let mut switch = parse_sched_switch(KEYED).unwrap();
    switch.next_comm = "a\r\r\nb".into();
    assert_eq!(parse_sched_switch(&switch.to_string()).unwrap(), switch);
}

#[test]
fn a_state_in_hexadecimal_is_whole_or_an_error_wherever_it_lies_in_the_buffer() {
    let states = |state: &str| {
        let line = format!(
            "a-7 [000] 1.000000: sched_switch: prev_comm=a prev_pid=0x7 (7) prev_prio=0x78 (120) \
             prev_state={state} next_comm=b next_pid=0x8 (8) next_prio=0x78 (120)\n"
        );
        let text = line.repeat(5);
        let switches = tracenom::SchedReader::new(text.as_bytes()).into_switches();
        switches.map(|it| it.ok().map(|it| it.switch.prev_state.to_string())).collect::<Vec<_>>()
    };
    assert_eq!(states("0x100000 (1048576)"), vec![Some("0x100000 (1048576)".to_owned()); 5]);
    assert_eq!(states("0xjunk (1)"), vec![None; 5]);
}
