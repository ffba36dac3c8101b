//! What a column's name suggests about its values.

/// Long enough to be recognised inside a run-together name such as `useremail`.
const SENSITIVE_PARTS: &[&str] =
    &["email", "password", "passwd", "passphrase", "token", "secret", "credential", "hash"];

const SENSITIVE_WORDS: &[&str] = &[
    "mail", "uri", "href", "link", "website", "pwd", "pass", "salt", "digest", "checksum", "md", "sha", "jwt", "otp",
    "cookie", "apikey", "ssn", "iban", "phone", "passport",
];

/// A key is plain unless one of these comes before it.
const SECRET_KEYS: &[&str] =
    &["api", "access", "private", "auth", "license", "signing", "encryption", "ssh", "session"];

const IDENTIFIER_WORDS: &[&str] = &["id", "ids", "identifier", "key", "pk", "fk", "userid", "username"];

/// Words that mark when a row was written, best first.
const RECENCY_WORDS: &[&[&str]] = &[
    &["updated", "update", "modified", "changed", "edited"],
    &["synced", "loaded", "ingested", "extracted", "received"],
    &["occurred", "event", "logged", "recorded", "timestamp", "ts", "time"],
    &["created", "creation", "create", "inserted", "added"],
];

/// Whether the values are likely to be emails, URLs, tokens, passwords or hashes.
pub fn is_sensitive(name: &str) -> bool {
    let words = words(name);
    let marks = |word: &String| {
        let singular = word.trim_suffix('s');
        SENSITIVE_PARTS.iter().any(|part| word.contains(part))
            || singular.ends_with("url")
            || SENSITIVE_WORDS.iter().any(|known| known == word || *known == singular)
    };
    words.iter().any(marks)
        || words.windows(2).any(|pair| SECRET_KEYS.contains(&&*pair[0]) && pair[1].starts_with("key"))
}

/// Whether the values name rows, and so teach nothing. A code, such as `region_code`, is a category.
pub fn is_identifier(name: &str) -> bool {
    let words = words(name);
    words.first().is_some_and(|first| first == "id")
        || words.last().is_some_and(|last| IDENTIFIER_WORDS.contains(&&**last))
        || words.iter().any(|word| word.ends_with("uuid") || word.ends_with("guid"))
}

/// How well a date column tells the age of a table's newest row. Lower is better.
pub fn recency_rank(name: &str) -> Option<usize> {
    let words = words(name);
    RECENCY_WORDS.iter().position(|marks| words.iter().any(|word| marks.contains(&&**word)))
}

/// The lower-case words of a name in snake case, camel case or with spaces.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut after_lower_case = false;
    for letter in name.chars() {
        if !letter.is_alphabetic() || (after_lower_case && letter.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|letter| letter.is_alphabetic()));
        after_lower_case = letter.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_recognised_in_any_spelling() {
        for name in ["email", "contactEmail", "E-Mail", "imageurl", "URLs", "api_key", "pass", "sha256", "pw_hash"] {
            assert!(is_sensitive(name), "{name}");
        }
        for name in ["key", "hourly_rate", "passenger_class", "security_level", "shape", "sort_key"] {
            assert!(!is_sensitive(name), "{name}");
        }
    }

    #[test]
    fn codes_are_not_identifiers() {
        for name in ["id", "customer_id", "Order ID", "parentId", "id_client", "row_uuid"] {
            assert!(is_identifier(name), "{name}");
        }
        for name in ["region_code", "paid", "valid", "idle_state", "key_type"] {
            assert!(!is_identifier(name), "{name}");
        }
    }

    #[test]
    fn an_update_time_beats_a_creation_time() {
        assert!(recency_rank("lastModified").unwrap() < recency_rank("created_at").unwrap());
        assert_eq!(recency_rank("birth_date"), None);
    }
}
