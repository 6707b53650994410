// Plays clips of a .glb one after another as an engine does: the root bone is held, and its motion moves the character.
// Usage: node play_in_three.mjs FOLDER_WITH_NODE_MODULES FILE RATE ROOT CLIP... Prints each bone's places as JSON.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, file, rate, rootName, ...names] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(join(folder, "node_modules", "three", path)));
const { AnimationMixer, LoopOnce, Vector3 } = await load("build/three.module.js");
const { GLTFLoader } = await load("examples/jsm/loaders/GLTFLoader.js");

globalThis.self = globalThis;
const loader = new GLTFLoader().register(() => ({ name: "no textures", loadTexture: async () => null }));
const gltf = await loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
const character = gltf.scene;
const root = character.getObjectByName(rootName);
const rest = { position: root.position.clone(), quaternion: root.quaternion.clone() };
const mixer = new AnimationMixer(character);
const places = {};

// Poses the character, and returns the root's matrix in its space. The root itself goes back to rest.
function pose(clip, time) {
  mixer.stopAllAction();
  const action = mixer.clipAction(clip).setLoop(LoopOnce).play();
  action.clampWhenFinished = true;
  mixer.setTime(time);
  character.updateMatrixWorld(true);
  const matrix = character.matrixWorld.clone().invert().multiply(root.matrixWorld);
  root.position.copy(rest.position);
  root.quaternion.copy(rest.quaternion);
  return matrix;
}

character.updateMatrixWorld(true);
const held = root.matrixWorld.clone();
for (const [at, name] of names.entries()) {
  const clip = gltf.animations.find((animation) => animation.name === name);
  const steps = Math.round(clip.duration * rate);
  let last = pose(clip, 0);
  // A clip's first pose stands in for the last one of the clip before, so a gap between them shows as a jump.
  for (let step = 0; step < steps + (at === names.length - 1); step++) {
    character.updateMatrixWorld(true);
    character.traverse((node) => {
      if (node.isBone) (places[node.userData.name] ??= []).push(node.getWorldPosition(new Vector3()).toArray());
    });
    const next = pose(clip, (clip.duration * (step + 1)) / steps);
    const move = held.clone().multiply(last.clone().invert()).multiply(next).multiply(held.clone().invert());
    character.matrix.multiply(move).decompose(character.position, character.quaternion, character.scale);
    last = next;
  }
}
const extras = Object.fromEntries(gltf.parser.json.animations.map((animation) => [animation.name, animation.extras]));
console.log(JSON.stringify({ places, extras }));
