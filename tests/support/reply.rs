//! What a server said, as it said it.

use bytes::Buf;

use super::Message;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub messages: Vec<Message>,
}

/// An ErrorResponse or a NoticeResponse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub severity: String,
    pub sqlstate: String,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub position: Option<String>,
}

impl Notice {
    fn of(message: &Message) -> Self {
        let fields = message.strings();
        let field = |code| fields.iter().find_map(|field| field.strip_prefix(code)).map(str::to_owned);
        Self {
            severity: field('S').unwrap_or_default(),
            sqlstate: field('C').unwrap_or_default(),
            message: field('M').unwrap_or_default(),
            detail: field('D'),
            hint: field('H'),
            position: field('P'),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub table: u32,
    pub number: i16,
    pub type_oid: u32,
    pub size: i16,
    pub modifier: i32,
    pub format: i16,
}

impl Reply {
    fn tagged(&self, tag: u8) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(move |message| message.tag == tag)
    }

    /// One letter for each message, such as `TDDCZ`.
    pub fn shape(&self) -> String {
        self.messages.iter().map(|message| message.tag as char).collect()
    }

    /// Those of the first RowDescription.
    pub fn columns(&self) -> Vec<Column> {
        let Some(mut body) = self.tagged(b'T').next().map(|message| &message.body[..]) else { return Vec::new() };
        let column = |body: &mut &[u8]| {
            let end = body.iter().position(|byte| *byte == 0).unwrap();
            let name = String::from_utf8_lossy(&body[..end]).into_owned();
            body.advance(end + 1);
            let (table, number, type_oid) = (body.get_u32(), body.get_i16(), body.get_u32());
            Column {
                name,
                table,
                number,
                type_oid,
                size: body.get_i16(),
                modifier: body.get_i32(),
                format: body.get_i16(),
            }
        };
        (0..body.get_u16()).map(|_| column(&mut body)).collect()
    }

    pub fn raw_rows(&self) -> Vec<Vec<Option<Vec<u8>>>> {
        let cell =
            |body: &mut &[u8]| usize::try_from(body.get_i32()).ok().map(|size| body.copy_to_bytes(size).to_vec());
        let row = |mut body: &[u8]| (0..body.get_u16()).map(|_| cell(&mut body)).collect();
        self.tagged(b'D').map(|message| row(&message.body)).collect()
    }

    pub fn rows(&self) -> Vec<Vec<Option<String>>> {
        let text = |cell: Option<Vec<u8>>| cell.map(String::from_utf8_lossy_owned);
        self.raw_rows().into_iter().map(|row| row.into_iter().map(text).collect()).collect()
    }

    /// Each row with `|` between its cells, and NULL as `NULL`.
    pub fn lines(&self) -> Vec<String> {
        let line =
            |row: Vec<Option<String>>| row.into_iter().map(|cell| cell.unwrap_or("NULL".into())).collect::<Vec<_>>();
        self.rows().into_iter().map(|row| line(row).join("|")).collect()
    }

    /// The only row of a reply without an error, as in [`Reply::lines`].
    #[track_caller]
    pub fn value(&self) -> String {
        let mut lines = self.lines();
        assert!(self.error().is_none() && lines.len() == 1, "expected one row: {self:?}");
        lines.remove(0)
    }

    /// The command tags, such as `SELECT 5`.
    pub fn tags(&self) -> Vec<String> {
        self.tagged(b'C').map(|message| message.strings().remove(0)).collect()
    }

    pub fn error(&self) -> Option<Notice> {
        self.tagged(b'E').next().map(Notice::of)
    }

    pub fn sqlstate(&self) -> Option<String> {
        self.error().map(|error| error.sqlstate)
    }

    pub fn notices(&self) -> Vec<Notice> {
        self.tagged(b'N').map(Notice::of).collect()
    }

    /// The last value reported for a run-time parameter.
    pub fn parameter(&self, name: &str) -> Option<String> {
        self.tagged(b'S').map(Message::strings).filter(|pair| pair[0] == name).last().map(|mut pair| pair.remove(1))
    }

    /// The last transaction status: `I`, `T` or `E`.
    pub fn status(&self) -> Option<char> {
        self.tagged(b'Z').last().map(|message| message.body[0] as char)
    }

    /// With each run of rows sorted, for comparing queries that fix no order.
    pub fn unordered(mut self) -> Self {
        for run in self.messages.chunk_by_mut(|a, b| a.tag == b'D' && b.tag == b'D') {
            run.sort_by(|a, b| a.body.cmp(&b.body));
        }
        self
    }

    /// The first message that differs. Errors and notices are compared by severity and SQLSTATE,
    /// since the proxy may add to their text; everything else byte for byte.
    pub fn difference(&self, expected: &Reply) -> Option<String> {
        let gist = |message: &Message| match message.tag {
            b'E' | b'N' => Message::new(message.tag, Notice::of(message).severity + &Notice::of(message).sqlstate),
            _ => message.clone(),
        };
        (0..self.messages.len().max(expected.messages.len())).find_map(|index| {
            let (got, wanted) = (self.messages.get(index), expected.messages.get(index));
            (got.map(gist) != wanted.map(gist)).then(|| format!("message {index}: got {got:?}, expected {wanted:?}"))
        })
    }

    #[track_caller]
    pub fn assert_same(&self, expected: &Reply) {
        assert_eq!(self.difference(expected), None);
    }
}
