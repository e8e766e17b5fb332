"""The marching-cubes surface of a mask."""

import numba
import numpy as np

# Corner i of a cube lies at (z, y, x) = the three bits of i.
CORNERS = np.array([[i >> 2 & 1, i >> 1 & 1, i & 1] for i in range(8)])
EDGES = [(a, a | bit) for a in range(8) for bit in (4, 2, 1) if not a & bit]
EDGE_MIDPOINTS = np.array([(CORNERS[a] + CORNERS[b]) / 2 for a, b in EDGES])

# For each set of inside corners, its triangles as three edge numbers each. Marching cubes leaves a choice of
# diagonals, which moves the area in the third digit; this is the choice that reproduces pyradiomics' areas.
_TRIANGLES = """
- 120 243 430140 615 205625 615243 305435645 467 120467 673263 730670160 157417 057207427 573153213 057307 980
298128 243980 398438148 615980 629985695 615243980 985395435645 467980 298128467 673263980 673398638168 157417980
298857287427 573153213980 573853983 a93 120a93 4a9249 14aa901a0 615a93 205625a93 6154a9249 4a9905495645 467a93
120467a93 7a9679269 a907a0670160 157417a93 057207427a93 1577a9179219 057907a97 803a83 23a12a1a8 4a8480240 4a8148
615803a83 a853a5235625 6154a8480240 4a8485645 467803a83 23a12a1a8467 a807a0670260 67a16a1a8 157417803a83
23a2a8285257427 21525727a2a8280 857a87 8b5 08b20b2b5125 2438b5 08b30b43b14b1b5 18b61b 08b20b62b 643b638b3183213
43008b40b64b 6584688b7487 1658b7087207427 6582688b7873283 165730b708b0 4188b7487 8b7087207427 18bb731b3213 730b708b0
b509b0 29b2b5125 43949b4b5450240 9b5395435145 10961969b 29b62b 21043964969b 43964969b 46545040949b4b7 16529b2b7427
650260b739b3 165b739b3 9b7097107417 29b2b7427 210b739b3 b739b3 ab53a5935895 ab53a5235125890 ab54a5245589259
14aab51a5890 8931836133ab63b 3ab23b62b890 1892194ab64b 4ab64b890 893583653463ab7 165423890ab7 589659269ab7 165890ab7
418893483ab7 423890ab7 189219ab7 890ab7 503b53ab3 ab53a5235125 4abb504b0240 14aab51a5 1033ab13b61b 3ab23b62b
2104ab64b 4ab64b 503653463ab7 165423ab7 650260ab7 165ab7 103413ab7 423ab7 210ab7 ab7 ba7 120ba7 243ba7 430140ba7
615ba7 205625ba7 615243ba7 305435645ba7 6ba46a 1206ba46a 26bba32b3 6baa306a0160 5ba15a41a 2055ba25a42a ba35b3153213
305a35ba5 980ba7 298128ba7 243980ba7 398438148ba7 615980ba7 629985695ba7 615243980ba7 985395435645ba7 6ba46a980
2981286ba46a 26bba32b3980 ba36b3163398138 5ba15a41a980 9852954255ba45a ba35b3153213980 ba35b3853983 937b97 120937b97
47b24b2b9 b907b0470140 615937b97 205625937b97 61547b24b2b9 47b4b9490405645 6b9693463 1206b9693463 6b9269 6b9690160
b935b3153413 42040545b4b9493 15b21b2b9 905b95 037807b87 2377b8278128 b807b0470240 7b8478148 615037807b87
7b8378238628685 615b807b0470240 7b8478485645 6b8803683463 12334636b3b8138 26bb802b0 6b8168 15b41bb80b034b3 423b85
15b21bb802b0 b85 a758a5 20828a2a7275125 24727525828a2a3 475145a308a0 18a1a7617 8a7087207627 18a1a3213647 647a308a0
65846848a 16520842848a 8a3583653263 165a308a0 18a41a 20842848a 18a1a3213 a308a0 750a709a0 29aa752a5125 7504702409a3
4751459a3 9a7097107617 6299a7697 2106479a3 6479a3 65009a60a46a 16529a42a 6502609a3 1659a3 09a10a41a 29a42a 2109a3
9a3 375935895 375235125890 475589459249 475145890 189937197617 237627890 189219647 647890 893583653463 165423890
589659269 165890 418893483 423890 189219 890 375035 375235125 750470240 475145 037107617 237627 210647 647 503653463
165423 650260 165 103413 423 210 -
"""


def _cube_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each triangle: its case, twice its area vector, and six times its signed volume from the cube's corner."""
    cases = []
    corners = []
    for case, digits in enumerate(_TRIANGLES.split()):
        edges = [int(digit, 16) for digit in digits.strip("-")]
        cases += [case] * (len(edges) // 3)
        corners += edges
    a, b, c = EDGE_MIDPOINTS[np.reshape(corners, (-1, 3)).T]
    return np.array(cases), np.cross(b - a, c - a), (a * np.cross(b, c)).sum(axis=1)


_CASES, _NORMALS, _VOLUMES = _cube_tables()


@numba.njit(cache=True, nogil=True)
def _count_cases(mask: np.ndarray) -> np.ndarray:
    """For each case, how many cubes have it and the sum of their positions."""
    totals = np.zeros((256, 4))
    for z in range(mask.shape[0] - 1):
        for y in range(mask.shape[1] - 1):
            for x in range(mask.shape[2] - 1):
                case = 0
                for i in range(8):
                    case |= int(mask[z + (i >> 2), y + (i >> 1 & 1), x + (i & 1)]) << i
                if 0 < case < 255:
                    for column, value in enumerate((1, z, y, x)):
                        totals[case, column] += value
    return totals


def area_and_volume(padded_mask: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    totals = _count_cases(padded_mask)[_CASES]
    area = totals[:, 0] @ np.linalg.norm(_NORMALS * spacing.prod() / spacing, axis=1) / 2
    volume = (totals[:, 0] @ _VOLUMES + (totals[:, 1:] * _NORMALS).sum()) * spacing.prod() / 6
    return float(area), float(volume)


@numba.njit(cache=True, nogil=True)
def _vertices(mask: np.ndarray) -> np.ndarray:
    """In half voxels."""
    found = []
    for z in range(mask.shape[0] - 1):
        for y in range(mask.shape[1] - 1):
            for x in range(mask.shape[2] - 1):
                for dz, dy, dx in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
                    if mask[z, y, x] != mask[z + dz, y + dy, x + dx]:
                        found.append((2 * z + dz, 2 * y + dy, 2 * x + dx))
    return np.array(found)


@numba.njit(cache=True, nogil=True)
def _line_ends(vertices: np.ndarray, size: int) -> np.ndarray:
    """Whether each vertex is first or last on its line along each axis; only such can end a longest chord."""
    ends = np.empty((len(vertices), 3), np.bool_)
    for axis in range(3):
        low = np.full((size, size), size, np.int32)
        high = np.full((size, size), -1, np.int32)
        for vertex in vertices:
            line = vertex[axis - 1], vertex[axis - 2]
            low[line] = min(low[line], vertex[axis])
            high[line] = max(high[line], vertex[axis])
        for i, vertex in enumerate(vertices):
            line = vertex[axis - 1], vertex[axis - 2]
            ends[i, axis] = vertex[axis] == low[line] or vertex[axis] == high[line]
    return ends


@numba.njit(cache=True, nogil=True)
def longest_chord(points: np.ndarray, groups: np.ndarray) -> tuple[float, int, int]:
    """The greatest distance between two 3D points of one group, and which two. Groups must be sorted."""
    best = 0.0
    first = 0
    second = 0
    for i in range(len(points)):
        for j in range(i + 1, len(points)):
            if groups[j] != groups[i]:
                break
            a = points[i, 0] - points[j, 0]
            b = points[i, 1] - points[j, 1]
            c = points[i, 2] - points[j, 2]
            if a * a + b * b + c * c > best:
                best = a * a + b * b + c * c
                first = i
                second = j
    return np.sqrt(best), first, second


def diameters(padded_mask: np.ndarray, spacing: np.ndarray) -> list[float]:
    """The longest chord within a plane of constant z, y and x, and then in 3D."""
    vertices = _vertices(padded_mask)
    ends = _line_ends(vertices, 2 * max(padded_mask.shape))
    lengths = []
    for axis in range(3):
        chosen = vertices[ends[:, axis - 1] & ends[:, axis - 2]]
        chosen = chosen[np.argsort(chosen[:, axis])]
        lengths.append(longest_chord(chosen * spacing / 2, chosen[:, axis].copy())[0])
    outer = vertices[ends.all(axis=1)]
    return [*lengths, longest_chord(outer * spacing / 2, np.zeros(len(outer), np.int64))[0]]
