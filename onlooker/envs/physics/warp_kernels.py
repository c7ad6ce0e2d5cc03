"""The little that the Warp back end adds to MuJoCo Warp's own kernels."""

# Warp's stubs describe its arrays on the host, where they cannot be indexed.
# mypy: disable-error-code="attr-defined, index, misc"

import mujoco
import mujoco_warp
import warp as wp

wp.set_module_options({"enable_backward": False})

_LARGEST = wp.constant(mujoco.mjMAXVAL)
_BLOWN_UP = wp.constant(int(mujoco_warp.OverflowType.BADQACC))


@wp.kernel
def reset_blown_up(
    rest_qpos: wp.array2d[float],
    qpos: wp.array2d[float],
    qvel: wp.array2d[float],
    warmstart: wp.array2d[float],
    overflow: wp.array[int],
) -> None:
    """As MuJoCo does. A world of NaNs would collide everywhere and fill the shared contact pool."""
    world = wp.tid()
    bad = int(0)  # noqa: UP018, RUF046  Warp takes a bare literal for a constant.
    for i in range(qpos.shape[1]):
        if wp.isnan(qpos[world, i]) or wp.abs(qpos[world, i]) > _LARGEST:
            bad = 1
    for i in range(qvel.shape[1]):
        if wp.isnan(qvel[world, i]) or wp.abs(qvel[world, i]) > _LARGEST:
            bad = 1
    if bad == 1:
        overflow[world] = overflow[world] | _BLOWN_UP
        for i in range(qpos.shape[1]):
            qpos[world, i] = rest_qpos[0, i]
        for i in range(qvel.shape[1]):
            qvel[world, i] = 0.0
            warmstart[world, i] = 0.0


@wp.kernel
def flag_bad_inputs(
    ctrl: wp.array2d[float],
    mocap_pos: wp.array2d[wp.vec3],
    mocap_quat: wp.array2d[wp.quat],
    overflow: wp.array[int],
) -> None:
    """Warp's force limits turn a NaN into a limit, so a bad input need not blow the world up."""
    world = wp.tid()
    for i in range(ctrl.shape[1]):
        if not wp.isfinite(ctrl[world, i]):
            overflow[world] = overflow[world] | _BLOWN_UP
    for i in range(mocap_pos.shape[1]):
        if not wp.isfinite(mocap_pos[world, i]) or not wp.isfinite(mocap_quat[world, i]):
            overflow[world] = overflow[world] | _BLOWN_UP


@wp.kernel
def record_demand(
    pairs: wp.array[int], contacts: wp.array[int], rows: wp.array[int], peaks: wp.array2d[int]
) -> None:
    """Keep the most contact slots (all worlds) and constraint rows (this world) yet asked for."""
    world = wp.tid()
    peaks[world, 0] = wp.max(peaks[world, 0], wp.max(pairs[0], contacts[0]))
    peaks[world, 1] = wp.max(peaks[world, 1], rows[world])


@wp.kernel
def rotation_matrices(quat_wxyz: wp.array2d[wp.quat], matrices: wp.array2d[wp.mat33]) -> None:
    world, i = wp.tid()
    q = quat_wxyz[world, i]
    matrices[world, i] = wp.quat_to_matrix(wp.quat(q[1], q[2], q[3], q[0]))
