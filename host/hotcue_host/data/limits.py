"""The most that data may ask for. Anything past these is refused before it costs much."""

FILE_BYTES = 32 * 2**20
UNPACKED_BYTES = 128 * 2**20  # a workbook, unzipped
CELLS = 4_000_000  # of a sheet or a map
NESTING = 32  # tables and lists inside one another, and folders
ANCESTORS = 100
SUB_PROTOTYPES = 1000  # in one entry, counting those inside others
