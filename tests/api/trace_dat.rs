//! What no recorded trace.dat file shows, on files that are made or changed here.

use std::io::Cursor;

use tracenom::SchedReader;
use tracenom::sched::{Event, EventKind, Timestamp};

use crate::harness::{Items, assert_one_error, shown};

const PAGE: usize = 4096;
const BPRINT: u32 = 6;
const BPUTS: u32 = 14;
const LINE: &str = "a-1 [000] 1.000001: sched_switch: a:1 [120] S ==> b:2 [120]\n";

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn long(number: usize) -> Vec<u8> {
    (number as u64).to_le_bytes().into()
}

fn blob32(bytes: &[u8]) -> Vec<u8> {
    [&words(&[bytes.len() as u32]), bytes].concat()
}

fn blob64(text: &str) -> Vec<u8> {
    [&long(text.len()), text.as_bytes()].concat()
}

fn option(id: u16, data: &[u8]) -> Vec<u8> {
    [&id.to_le_bytes()[..], &blob32(data)].concat()
}

/// The lines of a format for fields that follow one another.
fn fields(fields: &[(&str, usize)]) -> String {
    let mut end = 0;
    let line = |&(field, size): &(&str, usize)| {
        end += size;
        format!("\tfield:{field};\toffset:{};\tsize:{size};\tsigned:0;\n", end - size)
    };
    fields.iter().map(line).collect()
}

fn format(name: &str, id: u32, own: &[(&str, usize)]) -> Vec<u8> {
    let common = [
        ("u16 common_type", 2),
        ("u8 common_flags", 1),
        ("u8 common_preempt_count", 1),
        ("int common_pid", 4),
    ];
    blob64(&format!("name: {name}\nID: {id}\nformat:\n{}", fields(&[&common, own].concat())))
}

fn start(version: &str) -> Vec<u8> {
    [b"\x17\x08\x44tracing", version.as_bytes(), b"\0\0\x04", &words(&[PAGE as u32])].concat()
}

fn page_layout() -> Vec<u8> {
    let page = fields(&[("u64 timestamp", 8), ("local_t commit", 4), ("char data", PAGE - 12)]);
    [&b"header_page\0"[..], &blob64(&page), b"header_event\0", &blob64("")].concat()
}

fn formats() -> Vec<u8> {
    let bprint = format("bprint", BPRINT, &[("const char * fmt", 4), ("u32 buf", 0)]);
    [words(&[2]), bprint, format("bputs", BPUTS, &[("const char * str", 4)])].concat()
}

/// A version 6 file of a 32-bit kernel, up to the tag of its data.
fn v6_header(cpus: usize, options: &[u8]) -> Vec<u8> {
    let strings = b"0x10 : \"load=%d of \\\"%s\\\" in %ps\\n\"\n0x20 : \"100%\"\n";
    let tables = [blob32(b"c0001000 T wake\n"), blob32(strings), blob64("7 sh\n")].concat();
    let options = [b"options  \0", options, b"\0\0"].concat();
    [start("6"), page_layout(), formats(), words(&[0]), tables, words(&[cpus as u32]), options]
        .concat()
}

/// A version 6 file with these pages for each CPU.
fn v6(options: &[u8], cpus: &[Vec<u8>]) -> Vec<u8> {
    let mut file = [&v6_header(cpus.len(), options)[..], b"flyrecord\0"].concat();
    let mut offset = file.len() + 16 * cpus.len();
    for pages in cpus {
        file.extend([long(offset), long(pages.len())].concat());
        offset += pages.len();
    }
    [file, cpus.concat()].concat()
}

/// A page whose records are 1 ns apart, from `time` on.
fn page(time: usize, records: &[&[u32]]) -> Vec<u8> {
    let entry = |record: &&[u32]| [words(&[record.len() as u32 | 1 << 5]), words(record)].concat();
    let mut page =
        [long(time - 1), blob32(&records.iter().flat_map(entry).collect::<Vec<_>>())].concat();
    page.resize(PAGE, 0);
    page
}

fn plain_page(time: usize) -> Vec<u8> {
    page(time, &[&[BPUTS, 7, 0x20]])
}

/// A version 7 file that is being written.
struct V7 {
    file: Vec<u8>,
    options: Vec<u8>,
    /// Where the offset of the options belongs.
    link: usize,
}

impl V7 {
    fn new(compression: &str) -> Self {
        let file = [&start("7"), compression.as_bytes(), b"\0\0", &long(0)].concat();
        let mut it = Self { link: file.len() - 8, file, options: vec![] };
        it.add(16, 0, &page_layout(), b"");
        it.add(17, 0, &formats(), b"");
        it
    }

    /// Adds a section, and an option that has its offset and then `more`.
    fn add(&mut self, id: u16, flags: u32, content: &[u8], more: &[u8]) {
        self.options.extend(option(id, &[&long(self.file.len()), more].concat()));
        self.file.extend(words(&[u32::from(id) | flags << 16, 0]));
        self.file.extend([&long(content.len()), content].concat());
    }

    /// Adds the top buffer, with these data for each CPU.
    fn add_buffer(&mut self, flags: u32, cpus: &[Vec<u8>]) {
        let mut table = [b"\0local\0", &words(&[PAGE as u32, cpus.len() as u32])[..]].concat();
        let mut offset = self.file.len() + 16;
        for (cpu, data) in (0..).zip(cpus) {
            table.extend([words(&[cpu]), long(offset), long(data.len())].concat());
            offset += data.len();
        }
        self.add(3, flags, &cpus.concat(), &table);
    }

    fn finish(mut self, loops: bool) -> Vec<u8> {
        let here = self.file.len();
        self.file[self.link..][..8].copy_from_slice(&long(here));
        let options = [self.options, option(0, &long(if loops { here } else { 0 }))].concat();
        [self.file, long(0), long(options.len()), options].concat()
    }
}

#[cfg(feature = "gzip")]
fn zlib_chunks(chunks: &[&[u8]]) -> Vec<u8> {
    use std::io::Read;
    let mut list = words(&[chunks.len() as u32]);
    for plain in chunks {
        let mut packed = vec![];
        flate2::read::ZlibEncoder::new(*plain, Default::default())
            .read_to_end(&mut packed)
            .unwrap();
        list.extend([words(&[packed.len() as u32, plain.len() as u32]), packed].concat());
    }
    list
}

fn read(file: &[u8]) -> Vec<tracenom::Result<Event>> {
    SchedReader::new_seekable(Cursor::new(file)).into_events().collect()
}

fn items(file: &[u8]) -> Items {
    shown(read(file))
}

/// Each item as its name, CPU and time, or as `error`.
fn story(file: &[u8]) -> Vec<String> {
    let tell = |event: Event| {
        let time = event.time.and_then(Timestamp::nanos).map_or("-".into(), |it| it.to_string());
        format!("{} {} {time}", event.name(), event.cpu.unwrap())
    };
    read(file).into_iter().map(|item| item.map_or("error".into(), tell)).collect()
}

#[test]
fn a_message_is_made_from_the_formats_and_symbols_of_the_file() {
    let bprint = [BPRINT, 7, 0x10, -3_i32 as u32, u32::from_le_bytes(*b"cpu\0"), 0xc000_1004];
    let file = v6(b"", &[page(5, &[&bprint, &[BPUTS, 7, 0x20], &[BPUTS, 8, 0x30]])]);
    let events = read(&file).into_iter().map(Result::unwrap);
    let messages: Vec<_> = events
        .map(|event| match event.kind {
            EventKind::Other(other) => format!("{}: {}", event.comm, other.payload()),
            other => panic!("{other:?}"),
        })
        .collect();
    assert_eq!(messages, ["sh: load=-3 of \"cpu\" in wake", "sh: 100%", ": str=0x30"]);
}

#[test]
fn the_times_of_a_guest_are_shifted_before_they_are_merged() {
    let cpu = |offset| [words(&[1]), long(0), long(offset), long(1)].concat();
    let shift = option(12, &[long(0), words(&[0, 2]), cpu(900), cpu(10)].concat());
    let file = v6(&shift, &[plain_page(100), plain_page(200)]);
    assert_eq!(story(&file), ["bputs 1 210", "bputs 0 1000"]);
}

#[test]
fn text_is_read_in_either_version() {
    let old = [&v6_header(1, b"")[..], b"latency  \0", LINE.as_bytes()].concat();
    let mut new = V7::new("none");
    new.add(22, 0, LINE.as_bytes(), b"\0local\0");
    for file in [old, new.finish(false)] {
        assert_eq!(story(&file), ["sched_switch 0 1000001000"]);
    }
}

#[cfg(feature = "gzip")]
#[test]
fn a_line_of_compressed_text_may_span_chunks() {
    let (mut file, (first, second)) = (V7::new("zlib"), LINE.as_bytes().split_at(30));
    file.add(22, 1, &zlib_chunks(&[first, second]), b"\0local\0");
    assert_eq!(story(&file.finish(false)), ["sched_switch 0 1000001000"]);
}

#[test]
fn text_beside_pages_is_an_error_and_the_pages_are_read() {
    let mut file = V7::new("none");
    file.add_buffer(0, &[plain_page(5)]);
    file.add(22, 0, LINE.as_bytes(), b"slow\0local\0");
    let file = file.finish(false);
    assert_one_error(&items(&file), "`slow` as text");
    assert_eq!(story(&file), ["error", "bputs 0 5"]);
}

#[test]
fn options_that_loop_are_read_once() {
    let mut file = V7::new("none");
    file.add_buffer(0, &[plain_page(5)]);
    let file = file.finish(true);
    assert_one_error(&items(&file), "a loop");
    assert_eq!(story(&file), ["bputs 0 5", "error"]);
}

#[test]
fn a_cut_gives_a_loss_on_each_cpu_that_it_touches_and_one_error() {
    let two = page(20, &[&[BPUTS, 7, 0x20], &[BPUTS, 7, 0x20]]);
    let file = v6(b"", &[[plain_page(10), plain_page(30)].concat(), two, plain_page(5)]);
    let file = &file[..file.len() - 2 * PAGE + 32];
    let expected = ["lost 2 -", "bputs 0 10", "bputs 1 20", "lost 1 20", "bputs 0 30", "error"];
    assert_eq!(story(file), expected);
    assert_one_error(&items(file), "cut short");
}

#[test]
fn a_damaged_page_is_an_error_at_its_offset_and_a_loss() {
    for byte in [0, 0xff] {
        let file = v6(b"", &[[plain_page(10), vec![byte; PAGE], plain_page(30)].concat()]);
        assert_eq!(story(&file), ["bputs 0 10", "error", "lost 0 10", "bputs 0 30"]);
        assert_one_error(&items(&file), &format!("byte {}:", file.len() - 2 * PAGE));
    }
}

#[cfg(feature = "gzip")]
#[test]
fn the_chunk_after_a_damaged_one_is_read() {
    let (mut file, mut chunks) = (V7::new("zlib"), zlib_chunks(&[&plain_page(5), &plain_page(9)]));
    chunks[20] ^= 0xff;
    file.add_buffer(1, &[chunks]);
    assert_eq!(story(&file.finish(false)), ["error", "lost 0 -", "bputs 0 9"]);
}

#[test]
fn a_page_may_be_longer_than_any_record() {
    const LONG: usize = 128 << 10;
    let mut long_page = page(5, &[&[BPUTS, 7, 0x20]]);
    long_page.resize(LONG, 0);
    let layout = fields(&[("u64 timestamp", 8), ("local_t commit", 4), ("char data", LONG - 12)]);
    let mut file = start("6");
    file.splice(file.len() - 4.., words(&[LONG as u32]));
    file.extend([&b"header_page\0"[..], &blob64(&layout), b"header_event\0", &blob64("")].concat());
    file.extend(&v6_header(1, b"")[start("6").len() + page_layout().len()..]);
    file.extend(b"flyrecord\0");
    file.extend([long(file.len() + 16), long(LONG), long_page].concat());
    assert_eq!(story(&file), ["bputs 0 5"]);
}

#[cfg(all(feature = "gzip", feature = "rayon"))]
#[test]
fn unpacking_in_parallel_gives_the_same_items_and_errors_even_on_a_busy_pool() {
    let cpu = |cpu: usize| {
        let pages: Vec<_> = (1..40).map(|step| plain_page(10 * step + cpu)).collect();
        zlib_chunks(&pages.iter().map(Vec::as_slice).collect::<Vec<_>>())
    };
    let mut file = V7::new("zlib");
    file.add_buffer(1, &[cpu(0), cpu(1)]);
    let sound = file.finish(false);
    assert_eq!(story(&sound).len(), 78);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for place in (sound.len() / 3..sound.len()).step_by(37) {
        let mut damaged = sound.clone();
        damaged[place] ^= 0x55;
        for file in [&sound[..place], &damaged] {
            let open = || SchedReader::new_seekable(Cursor::new(file)).with_parallel_unpacking();
            assert_eq!(shown(open().into_events()), items(file));
            assert_eq!(pool.install(|| shown(open().into_events())), items(file));
        }
    }
}

#[test]
fn a_loss_that_only_the_counts_show_is_given() {
    let file = v6(&option(2, b"CPU: 0\ndropped events: 3\n\0"), &[plain_page(10)]);
    assert_eq!(story(&file), ["bputs 0 10", "lost 0 10"]);
    assert!(!read(&file).remove(0).unwrap().recording.unwrap().is_lossless);
}

#[cfg(feature = "gzip")]
#[test]
fn many_cpus_do_not_each_hold_a_whole_chunk() {
    let pages: Vec<u8> = (1..=10).flat_map(plain_page).collect();
    let mut file = V7::new("zlib");
    file.add_buffer(1, &vec![zlib_chunks(&[&pages]); 600]);
    let file = file.finish(false);
    let memory = allocation_counter::measure(|| {
        let events =
            SchedReader::new_seekable(Cursor::new(&file)).into_events().map(Result::unwrap);
        let expected = (1..=10).flat_map(|time| (0..600).map(move |cpu| (time, cpu)));
        assert!(events.map(|it| (it.time.unwrap().nanos().unwrap(), it.cpu.unwrap())).eq(expected));
    });
    assert!(memory.bytes_max < 6 << 20, "{memory:?}");
}

#[cfg(feature = "zstd")]
#[test]
fn a_version_7_file_that_is_cut_before_its_table_still_gives_its_events() {
    let file = crate::harness::data("binary/tracecmd-instances.dat");
    // The cut is in the third CPU of the last instance, `sw`.
    let is_kept = |event: &Event| event.instance != "sw" || event.cpu < Some(2);
    let key = |event: Event| (event.time, event.cpu, event.instance, event.kind);
    let expected = read(&file).into_iter().flatten().filter(is_kept).map(key);
    let (losses, events): (Vec<_>, Vec<_>) =
        read(&file[..49_500]).into_iter().flatten().partition(|event| event.name() == "lost");
    assert!(events.into_iter().map(key).eq(expected));
    assert_eq!(losses.iter().map(|it| it.cpu).collect::<Vec<_>>(), [Some(2), Some(3)]);
    assert_one_error(&items(&file[..49_500]), "cut short");
}

#[cfg(not(feature = "zstd"))]
#[test]
fn a_compression_that_is_off_names_its_feature() {
    assert_one_error(&items(&V7::new("zstd").finish(false)), "`zstd` feature");
}
