#![no_main]

const PAGE_BYTES: usize = 4096;
const PAGE_HEADER: &str = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\
    \tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\
    \tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

// The input is an event's format, then a NUL and a record. Both are put into a trace.dat file.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (format, rest) =
        bytes.split_at(bytes.iter().position(|&it| it == 0).unwrap_or(bytes.len()));
    let text = String::from_utf8_lossy(format);
    let id = text.lines().find_map(|line| line.strip_prefix("ID: ")?.parse::<u16>().ok());
    let mut record = [&id.unwrap_or(0).to_le_bytes(), rest].concat();
    record.resize(record.len().clamp(96, 1024).next_multiple_of(4), 0);

    let blob = |bytes: &[u8]| [&(bytes.len() as u64).to_le_bytes(), bytes].concat();
    let words = |words: &[usize]| words.iter().flat_map(|&it| (it as u32).to_le_bytes()).collect();
    let parts: [Vec<u8>; 8] = [
        b"\x17\x08Dtracing6\0\0\x08\0\x10\0\0header_page\0".into(),
        blob(PAGE_HEADER.as_bytes()),
        b"header_event\0".into(),
        words(&[0, 0, 1]),
        blob(format),
        words(&[0, 0, 0, 0, 0, 1]),
        b"flyrecord\0".into(),
        vec![0; 16],
    ];
    let mut file = parts.concat();
    let (table, page) = (file.len() - 16, file.len().next_multiple_of(PAGE_BYTES));
    file.splice(table.., words(&[page, 0, PAGE_BYTES, 0]));
    file.resize(page, 0);
    file.extend(words(&[1000, 0, 8 + record.len(), 0, 0, 4 + record.len()]));
    file.extend(record);
    file.resize(page + PAGE_BYTES, 0);
    tracenom_fuzz::recording(&file);
});
