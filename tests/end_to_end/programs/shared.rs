// Prints values that lie behind shared pointers, and bytes that no zero follows.
use std::{rc::Rc, str::from_utf8, sync::Arc};

#[repr(align(32))]
pub struct Connection {
    port: u16,
    peer: String,
}

pub struct Request<'a> {
    connection: Arc<Connection>,
    local: Rc<Connection>,
    tag: Arc<str>,
    body: Vec<u8>,
    head: &'a [u8],
    is_last: bool,
}

#[inline(never)]
pub fn handle(r: &Request) {
    // The optimiser must not pass the fields one by one.
    let r = unsafe { std::ptr::read_volatile(&r) };
    let (body, head) = (from_utf8(&r.body).unwrap(), from_utf8(r.head).unwrap());
    println!("{} {} {} {} {} {}", r.connection.port, r.local.peer, r.tag, body, head, r.is_last as u8);
}

fn main() {
    for number in 1..6 {
        let connect = |port| Connection { port, peer: format!("peer{}", port) };
        let mut body = b"abcdefgh".to_vec();
        body.truncate(number);
        handle(&Request {
            connection: Arc::new(connect(80 + number as u16)),
            local: Rc::new(connect(90 + number as u16)),
            tag: format!("tag{}", number).into(),
            body,
            head: &b"stuvwxyz"[..number],
            is_last: number == 5,
        });
    }
}
