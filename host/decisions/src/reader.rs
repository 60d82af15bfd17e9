//! Reads a log line by line, in bounded memory.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

/// Twenty times the largest request that the API server accepts.
pub(crate) const MAX_LINE: usize = 64 << 20;

/// A line of a log that is not blank.
pub struct Line {
    /// The line number, from 1.
    pub number: u64,
    /// The content, without the line ending.
    pub bytes: Vec<u8>,
}

/// The lines of a log, which may be compressed with gzip. An error is the last item.
pub struct Reader<'a> {
    source: Option<Box<dyn BufRead + 'a>>,
    number: u64,
}

impl<'a> Reader<'a> {
    /// Fails if `source` is UTF-16, whose records would otherwise be skipped as other text.
    pub fn new(source: impl Read + 'a) -> io::Result<Self> {
        let mut plain = BufReader::with_capacity(1 << 16, source);
        let source: Box<dyn BufRead> = match plain.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(BufReader::new(MultiGzDecoder::new(plain))),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
                return Err(io::Error::other("it is UTF-16; convert it to UTF-8"));
            }
            _ => Box::new(plain),
        };
        Ok(Self { source: Some(source), number: 0 })
    }
}

impl Iterator for Reader<'_> {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (mut source, mut bytes) = (self.source.take()?, Vec::new());
            self.number += 1;
            match source.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut bytes) {
                Ok(0) => return None,
                Ok(length) if length > MAX_LINE => {
                    let message = format!("line {} is over the limit of 64 MiB", self.number);
                    return Some(Err(io::Error::other(message)));
                }
                Ok(_) => self.source = Some(source),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Some(Err(io::Error::other("its compressed data is cut off")));
                }
                Err(error) => return Some(Err(error)),
            }
            // After a crash, a file system can leave zeros in place of data.
            let is_content = |byte: &u8| *byte != 0 && !byte.is_ascii_whitespace();
            let start = bytes.iter().position(is_content);
            let Some((start, end)) = start.zip(bytes.iter().rposition(is_content)) else {
                continue;
            };
            // Logs are joined with `cat`, so each line is decoded by itself. One that is not text
            // is passed on, for `Entry::parse` to report.
            let text = plimsoll_yaml::decode(&bytes[start..=end]);
            let line = text.as_deref().map_or(&bytes[start..=end], |text| text.trim().as_bytes());
            if !line.is_empty() {
                return Some(Ok(Line { number: self.number, bytes: line.into() }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    fn read(source: impl Read) -> io::Result<Vec<(u64, usize)>> {
        Reader::new(source)?.map(|line| line.map(|it| (it.number, it.bytes.len()))).collect()
    }

    #[test]
    fn reads_gzip_crlf_byte_order_marks_and_trailing_zeros() {
        let text = "\u{feff}{}\r\n\r\n {\"a\":1}\0\0".as_bytes();
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(text).unwrap();
        let gzip = gzip.finish().unwrap();
        assert_eq!(read(text).unwrap(), [(1, 2), (3, 7)]);
        assert_eq!(read(&gzip[..]).unwrap(), [(1, 2), (3, 7)]);
        assert_eq!(read(&gzip[..15]).unwrap_err().to_string(), "its compressed data is cut off");
        for utf16 in [&b"\xff\xfe{\0"[..], b"{\0}\0"] {
            assert!(read(utf16).unwrap_err().to_string().contains("UTF-16"));
        }
    }

    #[test]
    fn a_line_may_be_as_long_as_the_limit_and_no_longer() {
        let line = |length: usize| read(io::repeat(b'x').take(length as u64));
        assert_eq!(line(MAX_LINE).unwrap(), [(1, MAX_LINE)]);
        let error = line(MAX_LINE + 1).unwrap_err();
        assert_eq!(error.to_string(), "line 1 is over the limit of 64 MiB");
    }
}
