mod parsing;
mod samples;
mod unpacking;
