# Segment displays. Paths are relative to this file.
fonts:
  - {path: ../../fonts/latin/mono, kind: mono}
styles: {segment: 1}
# A 1 fills only the right side of its cell, and the gap before it must not be read as a space.
patterns: ['-?(1|\d){1,3}\.(1|\d){1,2}']
general: 0.55
