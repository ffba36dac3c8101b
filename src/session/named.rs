//! Statements or portals by name, with changes that can be taken back.

use foldhash::HashMap;

pub type Name = Box<[u8]>;

#[derive(Clone)]
pub struct Named<T> {
    unnamed: Option<T>,
    named: HashMap<Name, T>,
    /// What each change since [`Named::begin`] replaced.
    journal: Vec<(Name, Option<T>)>,
    journalling: bool,
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self { unnamed: None, named: HashMap::default(), journal: Vec::new(), journalling: false }
    }
}

impl<T> Named<T> {
    /// Without the unnamed one.
    pub fn count(&self) -> usize {
        self.named.len()
    }

    /// Without the unnamed one.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &T)> {
        self.named.iter().map(|(name, value)| (&**name, value))
    }

    pub fn get(&self, name: &[u8]) -> Option<&T> {
        if name.is_empty() { self.unnamed.as_ref() } else { self.named.get(name) }
    }

    /// A change made through this is never taken back.
    pub fn get_mut(&mut self, name: &[u8]) -> Option<&mut T> {
        if name.is_empty() { self.unnamed.as_mut() } else { self.named.get_mut(name) }
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.unnamed.iter_mut().chain(self.named.values_mut())
    }

    pub fn set(&mut self, name: &[u8], value: Option<T>) {
        let replaced = self.replace(name, value);
        if self.journalling {
            self.journal.push((name.into(), replaced));
        }
    }

    pub fn clear_named(&mut self) {
        let removed = self.named.drain().filter(|_| self.journalling);
        self.journal.extend(removed.map(|(name, value)| (name, Some(value))));
    }

    /// This is never taken back.
    pub fn retain_named(&mut self, keep: impl Fn(&[u8], &T) -> bool) {
        self.named.retain(|name, value| keep(name, value));
    }

    pub fn clear(&mut self) {
        self.set(b"", None);
        self.clear_named();
    }

    pub fn begin(&mut self) {
        self.journalling = true;
    }

    pub fn keep(&mut self) {
        self.journalling = false;
        self.journal.clear();
    }

    pub fn take_back(&mut self) {
        self.journalling = false;
        while let Some((name, value)) = self.journal.pop() {
            self.replace(&name, value);
        }
    }

    fn replace(&mut self, name: &[u8], value: Option<T>) -> Option<T> {
        match value {
            _ if name.is_empty() => std::mem::replace(&mut self.unnamed, value),
            Some(value) => self.named.insert(name.into(), value),
            None => self.named.remove(name),
        }
    }
}
