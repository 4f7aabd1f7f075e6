// What the browser keeps for its user. It never reaches the server, and all tabs share it.

export class Stored {
  /** `onChange` is called when this tab or another has changed the value. */
  constructor(name, empty, onChange) {
    this.key = `imgsearch.${name}`;
    this.empty = empty;
    this.onChange = onChange;
    this.value = this.read();
    addEventListener("storage", () => {
      this.value = this.read();
      onChange();
    });
  }

  read() {
    try {
      return JSON.parse(localStorage.getItem(this.key)) ?? this.empty;
    } catch {
      return this.empty;
    }
  }

  /** Returns false if the browser refuses to keep the value. It then lasts only as long as the page. */
  save(value) {
    this.value = value;
    this.onChange();
    try {
      localStorage.setItem(this.key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }
}
