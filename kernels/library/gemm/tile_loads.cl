// How a work-group's items share the loads of a tile of A or B, which is TK deep.

#define TEAM_SIZE (TM / WM * (TN / WN))
#define ITEMS (TEAM_SIZE * TEAMS)
// The global loads, of `width` elements each, that a work-item makes for one tile.
#define LOADS(tile, width) (((tile) * TK / (width) + ITEMS - 1) / ITEMS)

// Where a work-item's load lies in the tile: along m or n, and along k. Neighbouring work-items
// get neighbouring addresses.
HELPER uint outer_of(uint load, uint tile, uint width, bool along_k) {
  const uint index = get_local_id(0) + load * ITEMS;
  return along_k ? index / (TK / width) : index % (tile / width) * width;
}

HELPER uint inner_of(uint load, uint tile, uint width, bool along_k) {
  const uint index = get_local_id(0) + load * ITEMS;
  return along_k ? index % (TK / width) * width : index / (tile / width);
}

// False only where a tile has fewer loads than the group has work-items.
HELPER bool has_load(uint tile, uint width) {
  return tile * TK / width >= ITEMS || get_local_id(0) < tile * TK / width;
}
