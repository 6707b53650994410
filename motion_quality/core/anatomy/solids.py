"""The volumes inside a character's skin: one for each limb, and one for the trunk with the head.

Each is filled once, in the rest pose. A point is looked up by undoing the skinning, so no frame deforms the mesh.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..body.limbs import Limb
from ..data.skin_mesh import SkinMesh
from ..math import kinematics, rigid, voxels
from ..math.arrays import TINY, Floats, Ints, Mask, dot, length
from ..motion.motion import Motion
from ..subject import Subject

SURFACE_CELLS = 5000  # cover the skin, which makes one 2 cm wide on an adult
MOST_CELLS = 1_000_000  # in the box around the skin; a far, thin part makes the cells larger
MARGIN_CELLS = 4  # around a solid, within which the distance to it is known
LEAST_WEIGHT = 0.2  # of a bone on the skin nearby; with less, that bone does not tell where the skin went
UNSKINNING_ROUNDS = 2  # each corrects a point by how far the blended bones put it from its place
THING_SHARE = 0.5  # of the arm's length; a hand, a glove or a ring is shorter
TRUNK, NO_PART = -1, -2  # beside the limbs' indices


@dataclass(frozen=True, eq=False)
class Skinning:
    """The matrices from the armature's rest space into the space of `Motion`."""

    matrices: Floats  # (N, bones, 3, 4) of the bones that have skin
    columns: Ints  # (B,) each bone's place among those
    sizes: Floats  # (B,) cm in one unit of the rest space

    @classmethod
    def of(cls, mesh: SkinMesh, poses: Motion) -> Skinning:
        if "bones" not in mesh.derived:
            used = np.unique(mesh.bones)
            mesh.derived["bones"] = used, np.linalg.pinv(mesh.rest[used])
        (used, unbound), scales = mesh.derived["bones"], mesh.scales * poses.body.scale
        posed = rigid.matrices(poses.positions[:, used], poses.rotations[:, used], scales[used])[..., :3, :]
        return cls(posed @ unbound, np.searchsorted(used, np.arange(len(scales))), scales[:, 1])

    @cached_property
    def size(self) -> float:
        return float(np.median(self.sizes))

    def at(self, rows: Ints, bones: Ints) -> Floats:
        return self.matrices[rows, self.columns[bones]]

    def place(self, points: Floats, bones: Ints, weights: Floats) -> Floats:
        """Returns (N, K, 3): where (K, 3) points with (K, influences) bones and weights are in each pose."""
        count, used = self.matrices.shape[:2]
        blend = np.zeros((len(points), used))
        np.add.at(blend, (np.arange(len(points))[:, None], self.columns[bones]), weights)
        blend = blend[..., None] * np.column_stack([points, np.ones(len(points))])[:, None]
        rows = self.matrices.transpose(0, 2, 1, 3).reshape(3 * count, -1)
        return (rows @ blend.reshape(len(points), 4 * used).T).reshape(count, 3, -1).transpose(0, 2, 1)


@dataclass(frozen=True, eq=False)
class Balls:
    """Balls that fill a part of the skin, in the rest space."""

    centers: Floats  # (K, 3)
    radii: Floats  # (K,)
    vertices: Ints  # (K,) of the mesh, whose weights they take


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: SkinMesh
    limb: Limb | None  # None for the trunk
    corner: Floats  # (3,) of the grid
    cell: float
    nearest: Ints  # (X, Y, Z) into `points`; -1 beyond the margin
    sides: Ints  # (X, Y, Z) 1 inside, 0 on the skin, -1 outside
    points: Floats  # (S, 3) on the outermost skin
    vertices: Ints  # (S,) of the mesh, beside each point

    def lookup(self, points: Floats) -> tuple[Floats, Ints]:
        """Returns how deep (P, 3) points of the rest space lie, and the nearest vertex; -inf and -1 if far outside."""
        cells = tuple(np.clip((points - self.corner) / self.cell, 0, np.subtract(self.sides.shape, 1)).astype(int).T)
        nearest = self.nearest[cells]
        depths = self.sides[cells] * length(points - self.points[nearest])
        return np.where(nearest < 0, -np.inf, depths), np.where(nearest < 0, -1, self.vertices[nearest])

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, Ints]:
        """The middle, the depth and the nearest vertex of each filled cell. One on the skin is its point of that."""
        is_filled = (self.sides >= 0) & (self.nearest >= 0)
        nearest, middles = self.nearest[is_filled], self.corner + (np.argwhere(is_filled) + 0.5) * self.cell
        middles = np.where(self.sides[is_filled][:, None] > 0, middles, self.points[nearest])
        return middles, length(middles - self.points[nearest]), self.vertices[nearest]

    @cached_property
    def balls(self) -> Balls:
        """Balls along the middle of the solid: the largest that fits, then the largest beside those so far."""
        middles, depths, vertices = self._cells
        left, chosen = np.argsort(-depths, kind="stable"), []
        while len(left):
            chosen.append(left[0])
            radius, distances = depths[left[0]], length(middles[left] - middles[left[0]])
            is_corner = (depths[left] < radius / 2) & (distances < 2 * radius + self.cell)  # of a box around the ball
            left = left[(distances > radius + self.cell) & ~is_corner]
        return Balls(middles[chosen], depths[chosen], vertices[chosen])

    def placed_balls(self, skinning: Skinning, chosen: Ints) -> tuple[Floats, Floats]:
        """Returns the (N, K, 3) centers and the (K,) radii of these balls in the poses."""
        bones, weights = self.mesh.bones[self.balls.vertices[chosen]], self.mesh.weights[self.balls.vertices[chosen]]
        centers = skinning.place(self.balls.centers[chosen], bones, weights)
        return centers, self.balls.radii[chosen] * skinning.sizes[bones[:, 0]]

    @cached_property
    def _hulls(self) -> tuple[Ints, Floats, Floats]:
        """Each bone that moves some cells most, with the center and the radius of a ball around those."""
        middles, _, vertices = self._cells
        owners = self.mesh.bones[vertices, 0]
        bones = np.unique(owners)
        groups = [middles[owners == bone] for bone in bones]
        centers = np.array([(group.min(axis=0) + group.max(axis=0)) / 2 for group in groups])
        return bones, centers, np.array([length(g - c).max() + self.cell for g, c in zip(groups, centers, strict=True)])

    def depths(self, skinning: Skinning, points: Floats, reach: Floats) -> tuple[Floats, Ints]:
        """Returns how many cm (N, K, 3) points lie inside the posed skin, and the vertex that is nearest to each.

        A point that is further than its (K,) `reach` outside may get -inf.
        """
        bones, centers, radii = self._hulls
        sizes = skinning.sizes[bones]
        centers = skinning.place(centers, bones[:, None], np.ones((len(bones), 1)))
        squares = dot(points, points)[..., None] + dot(centers, centers)[:, None] - 2 * points @ centers.swapaxes(1, 2)
        rows, balls, hulls = np.nonzero((squares < (radii * sizes + reach[:, None]) ** 2) & (sizes > TINY))
        result, vertices = np.full(points.shape[:2], -np.inf), np.full(points.shape[:2], -1)
        if not len(rows):
            return result, vertices
        # Each point is taken back by the bone of each hull that it is in, and kept if it lands at that bone's skin.
        matrices, wanted = skinning.at(rows, bones[hulls]), points[rows, balls]
        back = matrices[..., :3].swapaxes(1, 2) / sizes[hulls, None, None] ** 2
        rested, kept = _times(back, wanted - matrices[..., 3]), np.arange(len(rows))
        for rounds_left in range(UNSKINNING_ROUNDS, -1, -1):
            depths, near = self.lookup(rested)
            weights = (self.mesh.weights[near] * (self.mesh.bones[near] == bones[hulls[kept], None])).sum(axis=1)
            is_kept = (weights > LEAST_WEIGHT) & ((depths + self.cell) * sizes[hulls[kept]] > -reach[balls[kept]])
            kept, rested, depths, near = kept[is_kept], rested[is_kept], depths[is_kept], near[is_kept]
            if not rounds_left or not len(kept):
                break
            blended = np.einsum(
                "pi,pixy->pxy", self.mesh.weights[near], skinning.at(rows[kept, None], self.mesh.bones[near])
            )
            rested = rested + _times(back[kept], wanted[kept] - _times(blended[..., :3], rested) - blended[..., 3])
        depths = depths * sizes[hulls[kept]]
        order = np.argsort(depths)  # of several for one point, the deepest is written last
        places = rows[kept[order]], balls[kept[order]]
        result[places], vertices[places] = depths[order], near[order]
        return result, vertices


@dataclass(frozen=True, eq=False)
class Thing:
    arm: Limb
    low: Floats  # (3,) the corners of its box in the rest space
    high: Floats

    def takes_place_of(self, other: Thing) -> bool:
        """Whether the boxes share half of the smaller one, and of the larger's length. A blade and its hilt do not."""
        shared = np.maximum(np.minimum(self.high, other.high) - np.maximum(self.low, other.low), 0)
        sizes = self.high - self.low, other.high - other.low
        return bool(2 * shared.prod() > min(map(np.prod, sizes)) and 2 * shared.max() > np.max(sizes))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("pxy,py->px", matrices, vectors)


def find(subject: Subject) -> list[Solid]:
    """Returns the solids of the parts that have skin."""
    if not (mesh := subject.clip.scenery and subject.clip.scenery.skin_mesh):
        return []
    parts, limbs = _parts_of_bones(subject), subject.body.limbs
    if (key := (parts, limbs)) not in mesh.derived:
        is_spare = np.isin(np.array(mesh.names), spare_things(subject))[mesh.sources]
        mesh.derived[key] = _filled(mesh, np.where(is_spare, NO_PART, np.array(parts)[mesh.bones[:, 0]]), limbs)
    return mesh.derived[key]


def things_in_hands(subject: Subject) -> dict[str, Thing]:
    """Returns by name the meshes that move as one piece with a hand, and are too large to be part of it."""
    if not (mesh := subject.clip.scenery and subject.clip.scenery.skin_mesh):
        return {}
    if "pieces" not in mesh.derived:
        groups = ((name, mesh.sources == source) for source, name in enumerate(mesh.names))
        mesh.derived["pieces"] = [
            (name, int(mesh.bones[rows, 0][0]), mesh.vertices[rows].min(axis=0), mesh.vertices[rows].max(axis=0))
            for name, rows in groups
            if rows.any() and np.ptp(mesh.bones[rows, 0]) == 0
        ]
    return {
        name: Thing(arm, low, high)
        for name, bone, low, high in mesh.derived["pieces"]
        for arm in subject.body.arms
        if arm.end_bone in kinematics.lineage(subject.effective_parents, bone)
        and (high - low).max() * mesh.scales[bone, 1] > THING_SHARE * arm.length
    }


def spare_things(subject: Subject) -> list[str]:
    """Returns what a hand holds if some of that lies in each other. A game shows such weapons one at a time."""
    things = things_in_hands(subject)
    crowded = [a.arm for a, b in combinations(things.values(), 2) if a.arm == b.arm and a.takes_place_of(b)]
    return [name for name, thing in things.items() if thing.arm in crowded]


def _parts_of_bones(subject: Subject) -> tuple[int, ...]:
    """Returns each bone's limb, or TRUNK. What slides freely on the trunk is a prop or a control, and has NO_PART."""
    tree, parents = subject.body.tree, subject.effective_parents
    parts = {limb.root: index for index, limb in enumerate(subject.body.limbs)} | {tree.members[0]: TRUNK, -1: NO_PART}
    for bone in kinematics.parents_first(parents):
        above = parts[parents[bone]]
        parts.setdefault(bone, NO_PART if above == TRUNK and bone in tree.loose else above)
    return tuple(parts[bone] for bone in range(len(parents)))


def _filled(mesh: SkinMesh, parts: Ints, limbs: tuple[Limb, ...]) -> list[Solid]:
    """`parts` holds each vertex's."""
    triangles = mesh.triangles[(parts[mesh.triangles] != NO_PART).all(axis=1)]
    corners = mesh.vertices[triangles]
    if (area := voxels.areas(corners).sum()) < TINY:
        return []
    extent = np.ptp(corners, axis=(0, 1))
    cell = max(
        np.sqrt(area / SURFACE_CELLS), extent.max() / np.cbrt(MOST_CELLS) / 2, np.cbrt(extent.prod() / MOST_CELLS)
    )
    points, of_points, nearest_corners = voxels.scatter(corners, cell)
    vertices = triangles[of_points, nearest_corners]
    corner = points.min(axis=0) - (MARGIN_CELLS + 1.5) * cell
    cells = ((points - corner) / cell).astype(int)
    # A part alone is open where it joins the others. So the whole skin is filled, and each cell goes to the part that
    # surrounds it most.
    shape = cells.max(axis=0) + MARGIN_CELLS + 2
    is_inside, most_walls, found = voxels.filled(_marked(cells, shape)), np.zeros(shape, np.int8), []
    for part in np.unique(parts[vertices]):
        rows = np.flatnonzero(parts[vertices] == part)
        low, high = cells[rows].min(axis=0) - MARGIN_CELLS - 1, cells[rows].max(axis=0) + MARGIN_CELLS + 2
        box, walls = tuple(map(slice, low, high)), voxels.walls(_marked(cells[rows] - low, high - low))
        most_walls[box] = np.maximum(most_walls[box], walls.sum(axis=0))
        found.append((None if part == TRUNK else limbs[part], rows, low, box, walls))
    solids = []
    for limb, rows, low, box, walls in found:
        is_filled = (
            is_inside[box]
            & (walls == 2).any(axis=0)
            & (walls.sum(axis=0) >= most_walls[box].clip(0, voxels.LEAST_WALLS))
        )
        solids.append(_solid(mesh, limb, corner + low * cell, float(cell), is_filled, points[rows], vertices[rows]))
    return solids


def _solid(
    mesh: SkinMesh, limb: Limb | None, corner: Floats, cell: float, is_filled: Mask, points: Floats, vertices: Ints
) -> Solid:
    """Takes one point for each outer cell. Skin that lies deeper, as under armor, does not end the solid."""
    cells = np.ravel_multi_index(tuple(((points - corner) / cell).astype(int).T), is_filled.shape)
    cells, first = np.unique(cells, return_index=True)
    is_outer = voxels.grown(~is_filled).flat[cells]
    points, vertices = points[first[is_outer]], vertices[first[is_outer]]
    nearest, is_known = np.full(is_filled.shape, -1, np.int32), voxels.grown(is_filled, MARGIN_CELLS)
    nearest[is_known] = voxels.nearest(corner + (np.argwhere(is_known) + 0.5) * cell, points)
    sides = np.where(is_filled, 1, -1).astype(np.int8)
    sides.flat[cells[is_outer]] = 0
    return Solid(mesh, limb, corner, cell, nearest, sides, points, vertices)


def _marked(cells: Ints, shape: Ints) -> Mask:
    marked = np.zeros(tuple(shape), bool)
    marked[tuple(cells.T)] = True
    return marked
