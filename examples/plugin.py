"""A studio's rules as a plug-in. Try it with: motion-quality check examples/walk.blend --plugin examples/plugin.py"""

import numpy as np

REQUIRED_BONES = ("Hips", "Head", "Socket.Weapon")


def register(mq):
    def missing_bones(clip, _limit):
        for name in REQUIRED_BONES:
            if name not in clip.bones:
                yield mq.Defect(f"Lacks the bone '{name}'")

    def scale_keys(clip, _limit):
        for keys in clip.keys:
            # Importers key every scale, so only keys that change a size count.
            if keys.channel == "scale" and not np.allclose(keys.values, 1, atol=0.001):
                yield mq.Defect("Has keys that scale it", keys.bone)

    def root_offset(clip, limit):
        offset_cm = 100 * np.linalg.norm(clip.positions[0, 0, :2])
        if offset_cm > limit:
            yield mq.Defect(f"Starts {offset_cm:.1f} cm from the origin", clip.bones[0], value=offset_cm)

    def center_root(clip, _defect):
        shift = clip.positions[0, 0] * (1, 1, 0)
        return {clip.bones[0]: (clip.positions[:, 0] - shift, clip.rotations[:, 0])}

    mq.add_check(id="missing_bones", finds="A bone that our engine needs and the rig lacks", detect=missing_bones)
    mq.add_check(id="scale_keys", finds="Keys that scale a bone, which our engine ignores", detect=scale_keys)
    mq.add_check(
        id="root_offset",
        finds="A root that does not start above the origin",
        advice="Use Center Root.",
        color=(0.3, 0.35, 0.8),
        unit="cm",
        limit=1.0,
        error_at=50.0,
        detect=root_offset,
    )
    mq.add_fix(
        id="center_root",
        does="Move the whole clip so that its root starts above the origin",
        checks=["root_offset"],
        plan=center_root,
        is_local=False,
    )
