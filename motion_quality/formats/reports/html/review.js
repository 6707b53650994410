// Play puts a looping stick figure in the place of a card's picture.

const plays = JSON.parse(document.getElementById("data").textContent);
for (const button of document.querySelectorAll(".play")) {
  button.onclick = () => {
    const stage = button.parentElement, playing = stage.querySelector(".player");
    if (playing) playing.remove();
    else stage.prepend(player(...plays[button.value]));
    button.textContent = playing ? "Play" : "Picture";
  };
}
