//! Databases.

mod record;
pub(crate) mod sqlite;
