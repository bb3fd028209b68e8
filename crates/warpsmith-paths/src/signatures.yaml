# The built-in signatures. A header may slide, so each has at least three fixed bytes.
signatures:
  - format: PNG
    category: image
    signatures:
      - { magic: "89504E470D0A1A0A", confidence: 0.95 }
    footer: { magic: "49454E44AE426082", required: true }
  - format: JPEG
    category: image
    signatures:
      - { magic: "FFD8FF", confidence: 0.85 }
    footer: { magic: "FFD9", required: true }
  - format: GIF
    category: image
    signatures:
      - { magic: "474946383761", confidence: 0.9 }
      - { magic: "474946383961", confidence: 0.9 }
    footer: { magic: "003B", required: true }
  - format: BMP
    category: image
    signatures:
      - { magic: "424D0000000000000000", mask: "FFFF00000000FFFFFFFF", confidence: 0.85 }
  - format: TIFF
    category: image
    signatures:
      - { magic: "49492A00", confidence: 0.8 }
      - { magic: "4D4D002A", confidence: 0.8 }
  - format: WebP
    category: image
    signatures:
      - { magic: "524946460000000057454250", mask: "FFFFFFFF00000000FFFFFFFF", confidence: 0.9 }
  - format: WAV
    category: audio
    signatures:
      - { magic: "524946460000000057415645", mask: "FFFFFFFF00000000FFFFFFFF", confidence: 0.9 }
  - format: FLAC
    category: audio
    signatures:
      - { magic: "664C6143", confidence: 0.8 }
  - format: Ogg
    category: audio
    signatures:
      - { magic: "4F67675300", confidence: 0.85 }
  - format: MP3
    category: audio
    signatures:
      - { magic: "49443303", confidence: 0.8 }
      - { magic: "49443304", confidence: 0.8 }
  - format: MP4
    category: video
    signatures:
      - { magic: "66747970", offset: 4, confidence: 0.8 }
  - format: Matroska
    category: video
    signatures:
      - { magic: "1A45DFA3", confidence: 0.8 }
  - format: PDF
    category: document
    signatures:
      - { magic: "255044462D", confidence: 0.95 }
    footer: { magic: "2525454F46", required: false }
  - format: RTF
    category: document
    signatures:
      - { magic: "7B5C72746631", confidence: 0.9 }
    footer: { magic: "7D", required: false }
  - format: XML
    category: document
    signatures:
      - { magic: "3C3F786D6C20", confidence: 0.9 }
    footer: { magic: "3E", required: false }
  - format: SQLite
    category: database
    signatures:
      - { magic: "53514C69746520666F726D6174203300", confidence: 0.95 }
  - format: ZIP
    category: archive
    signatures:
      - { magic: "504B0304", confidence: 0.9 }
      - { magic: "504B0506", confidence: 0.8 }
  - format: gzip
    category: archive
    signatures:
      - { magic: "1F8B08", confidence: 0.8 }
  - format: bzip2
    category: archive
    signatures:
      - { magic: "425A6830314159265359", mask: "FFFFFFF0FFFFFFFFFFFF", confidence: 0.95 }
  - format: xz
    category: archive
    signatures:
      - { magic: "FD377A585A00", confidence: 0.9 }
    footer: { magic: "595A", required: true }
  - format: Zstandard
    category: archive
    signatures:
      - { magic: "28B52FFD", confidence: 0.85 }
  - format: 7z
    category: archive
    signatures:
      - { magic: "377ABCAF271C", confidence: 0.9 }
  - format: RAR
    category: archive
    signatures:
      - { magic: "526172211A07", confidence: 0.9 }
  - format: ELF
    category: executable
    signatures:
      - { magic: "7F454C46", confidence: 0.85 }
  - format: PE
    category: executable
    signatures:
      - { magic: "4D5A9000", confidence: 0.8 }
  - format: WebAssembly
    category: executable
    signatures:
      - { magic: "0061736D01000000", confidence: 0.9 }
  - format: PEM
    category: key
    signatures:
      - { magic: "2D2D2D2D2D424547494E20", confidence: 0.9 }
    footer: { magic: "2D2D2D2D2D", required: false }
  - format: flag
    category: text
    signatures:
      - { magic: "464C41477B", mask: "DFDFDFDFFF", confidence: 0.9 }
      - { magic: "4354467B", mask: "DFDFDFFF", confidence: 0.85 }
    footer: { magic: "7D", required: true }
