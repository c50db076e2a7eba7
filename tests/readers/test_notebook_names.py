"""The names of a notebook's runs, and the data that its code loads."""

import pytest

from tests.readers.test_loops import cell, heading, records_of, twice
from tests.readers.test_notebook import TWO_ROWS, finished, table

EPOCHS = twice("Epoch {n}/2 loss {t}")
TOKEN = "hf_" + "a1B2" * 9


def code(source, *outputs):
    return {**cell(*outputs), "source": source}


def names_of(*cells):
    return [record.name for record in records_of(*cells)]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("model_gru.fit(x, epochs=2)", "scaler.fit(x)\nwide_model.fit(f(x), epochs=2)", ["gru", "wide"]),
        ("def train(net_b, x):\n  pass\ntrain(small, x)", "train(model=deep, x)", ["small", "deep"]),
        ('A(output_dir="/home/al/lora_results")', 'A(run_name="full") # run_name="old"', ["lora", "full"]),
        ("!python fit.py org/bert cola", "!python fit.py fnet cola", ["bert cola", "fnet cola"]),
        ("model = models.resnet18()", 'model = Auto.from_pretrained("org/vit-base")', ["resnet18", "vit-base"]),
        ("model = vgg16()\npeft_model = get_peft_model(model)", "model = resnet18()", ["vgg16", "resnet18"]),
        ("model.add(LSTM(8))", "model.add(layers.GRU(8))", ["LSTM", "GRU"]),
        ("model_a = resnet18()\nmodel_b = vgg16()", "model = Sequential()", ["", ""]),
        ("teacher_model = resnet50()\nstudent = Small()", "train(device, x)", ["", ""]),
        ('A(output_dir="/home/alice")', 'A(output_dir="C:/Users/bob/")', ["", ""]),
        ("model.fit(x, epochs=2)", "modelToTrain.train()", ["", ""]),
        ("gru.train()", "gru.train()", ["", ""]),
        (f'A(run_name="{TOKEN}")', f"!python fit.py {TOKEN}", ["", "fit"]),
        ("!python fit.py xK9mP2qR7vL4nB8wZ3", "!python fit.py 10.1.2.33", ["", ""]),
        ('A(run_name="gpu7.corp.internal")', 'A(run_name="whisper-tiny.en")', ["", "whisper-tiny.en"]),
    ],
)
def test_the_code_names_runs_and_leaves_their_labels(first, second, names):
    records = records_of(code(first, EPOCHS), code(second, EPOCHS))
    assert [record.name for record in records] == names
    assert [record.label for record in records] == ["cell 1", "cell 2"]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("--- STARTING LoRA RUN: r=8 ---", "=== Starting Training: ia3 ===", ["LoRA r=8", "ia3"]),
        ("Testing: lr=0.1", "Running config 2/2: {'learning_rate': 0.5}", ["lr=0.1", "lr=0.5"]),
        ("==> Fold 1/2", "==> Fold 2/2", ["Fold 1", "Fold 2"]),
        ("Testing batch size: 16", "=" * 20 + "\nROUND 2/5", ["batch size: 16", "ROUND 2"]),
        ("Testing: user=ann@example.com", "Testing: user=bob@example.com", ["", ""]),
        ("Running tokenizer", "=== BERT results ===", ["", ""]),
    ],
)
def test_a_line_before_each_training_names_it(first, second, names):
    other = finished([[50, 2.5, 2.25], [100, 1.5, 1.75]])
    assert names_of(cell(f"{first}\n", finished(), f"{second}\n", other)) == names


def test_a_line_names_only_the_training_after_it():
    assert names_of(cell(EPOCHS, "=== LoRA ===\n", EPOCHS, "=== LoRA, once more ===\n")) == ["", "LoRA"]


def test_a_distant_heading_yields_to_a_name_in_the_code():
    cells = [heading("# Tweets"), *[code("")] * 12, code("gru.train()", EPOCHS), heading("# Wide"), cell(EPOCHS)]
    assert names_of(*cells) == ["gru", "Wide"]


def test_a_cells_runs_take_the_names_in_its_code_only_if_each_has_one():
    assert names_of(code("model.train()\nlora.train()", EPOCHS, EPOCHS)) == ["", "lora"]
    assert names_of(code("for x in y:\n  gru.train()\n  rnn.train()", EPOCHS * 4)) == [""] * 4


def test_namesakes_add_their_cells():
    cells = [heading("# Tweets"), *(code(f"{name}.train()", EPOCHS) for name in ("gru", "rnn", "gru"))]
    assert names_of(*cells) == ["gru (cell 2)", "rnn", "gru (cell 4)"]


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        ("cifar10.load_data()", 'datasets.CIFAR10(root="./data")', True),
        ('load_dataset("glue", "sst2")', 'load_dataset("org/sst2")', True),
        ('load_dataset("glue", "sst2")', 'load_dataset("glue", "cola")', False),
        ('pd.read_csv("/content/tweets.csv")', 'DATA_PATH = "data/tweets.csv"', True),
        ('pd.read_csv("tweets.csv")', 'pd.read_csv("reviews.csv")', False),
        ('!python main.py --dataset="shop-books"', "!python other.py --lr 1 --dataset shop-books", True),
        ('!python main.py --dataset="shop-books"', '!python main.py --dataset="shop-games"', False),
        ("!python main.py --dataset_name org/imdb", 'load_dataset("imdb")', True),
        ("!python main.py --data_dir ../poems", "!python main.py --dataset data/songs.json", False),
        ('data_dir = "poems"', 'data_dir = "poems"\nPoemDataset(frame["line_number"])', True),
    ],
)
def test_the_source_of_the_data_is_known_however_it_is_loaded(first, second, are_equal):
    sources = [records_of(code(source), cell(EPOCHS))[0].data_source for source in (first, second)]
    assert all(sources)
    assert (sources[0] == sources[1]) == are_equal
    assert "tweets" not in sources[0]


def test_a_path_that_any_project_has_is_no_source():
    assert records_of(code('pd.read_csv("data/train.csv")', EPOCHS))[0].data_source is None


def test_a_notebook_without_a_training_has_no_names():
    assert names_of(code("model = resnet18()")) == []


@pytest.mark.parametrize(
    ("between", "details"), [("wide.compile()", ["stage 1", "stage 2"]), ("wide = make()", ["cell 2", "cell 3"])]
)
def test_a_second_fit_of_one_model_is_its_next_stage(between, details):
    sources = ["deep.fit(x, epochs=2)", "wide.fit(x, epochs=2)", f"{between}\nlog = wide.fit(x, epochs=2)"]
    assert names_of(*(code(source, EPOCHS) for source in sources)) == ["deep", *(f"wide ({text})" for text in details)]


def test_a_name_leaves_out_the_device_and_the_sentence_around_a_model():
    announced = [cell(f"Training {model} on cuda\n", EPOCHS) for model in ("lenet", "resnet18")]
    assert names_of(*announced, heading("## Now we try it with VGG16"), cell(EPOCHS)) == ["lenet", "resnet18", "VGG16"]


def test_a_heading_about_earlier_results_names_no_later_training():
    first = [heading("## Baseline Perplexity Results"), code("show()"), code('A(output_dir   = "full")', EPOCHS)]
    assert names_of(*first, heading("## GRU results"), cell(EPOCHS)) == ["full", "GRU results"]


def test_a_checkpoint_that_is_passed_to_a_training_names_it_and_its_data_does_not():
    source = 'train_test_split(reviews, 0.2)\ntrain_test_split(rest, 0.5)\ntrain_it("a/bert-tiny")\ntrain_it("b/gpt2")'
    assert names_of(code(source, EPOCHS, EPOCHS)) == ["bert-tiny", "gpt2"]


@pytest.mark.parametrize(("second", "names"), [("Wide Head", ["Thin Head", "Wide Head"]), ("Thin results", ["", ""])])
def test_any_banners_name_a_cells_trainings_if_each_has_its_own(second, names):
    epochs = twice("Epoch at {n}: Train loss {t}")
    assert names_of(cell("==== Thin Head ====\n", epochs, f"==== {second} ====\n", epochs)) == names


@pytest.mark.parametrize("private", ["/home/annsmith", "gpu7.cs.example.edu", "10.1.2.33", "annsmith@corp.io"])
def test_nothing_private_becomes_a_name_or_the_data(private):
    records = records_of(
        heading(f"# ResNet {private}"),
        code(f"load_dataset('{private}')", f"=== Training ResNet {private} ===\n{EPOCHS}"),
        heading("# GRU"),
        code("", EPOCHS),
    )
    assert [record.name for record in records] in (["", "GRU"], ["ResNet", "GRU"])
    assert records[0].data_source.startswith("files:")  # a digest, which is never shown


@pytest.mark.parametrize(("fits", "runs"), [(200, 200), (201, 0)])
def test_fitted_models_have_the_limit_of_a_table(fits, runs):
    cells = [code(f"SVC(C={index}).fit(x, y)", f"Accuracy: 0.{1001 + index}\n") for index in range(fits)]
    assert len(records_of(*cells)) == runs


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# Build the dataloaders", ""),
        ("# Loading data for ResNet50", "ResNet50"),
        ("# Manual loop", ""),
        ("# Fit once more on all rows and then score the holdout", ""),
        ("# Without data preprocessing", "Without data preprocessing"),
        ("#ResNet 18", "ResNet 18"),
    ],
)
def test_a_heading_about_a_chore_gives_only_its_model(text, name):
    assert names_of(heading("# Wide"), cell(EPOCHS), heading(text), cell(EPOCHS)) == ["Wide", name]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("model = PoseMixer().to(gpu)\nmodel.train()", "model = Ladder()\nmodel.train()", ["PoseMixer", "Ladder"]),
        ("trainer = SFTTrainer()\ntrainer.train()", "model = Net()\nmodel.train()", ["", ""]),
        ("model1.fit(x, epochs=2)", "model2.fit(x, steps_per_epoch=int(0.1 * len(x)), epochs=2)", ["model1", "model2"]),
    ],
)
def test_a_run_goes_by_its_class_or_variable_before_its_cell(first, second, names):
    assert names_of(code(first, EPOCHS), code(second, EPOCHS)) == names


@pytest.mark.parametrize(
    ("second", "counts"),
    [
        ("Dense(7, activation='softmax')", [2, 7]),
        ("Net(num_classes=7)", [2, 7]),
        ("Dense(2, activation='softmax')", [None, None]),
        ("Dense(1, activation='sigmoid')\nDense(kinds, activation='softmax')", [None, None]),
    ],
)
def test_runs_get_their_numbers_of_labels_if_those_differ(second, counts):
    records = records_of(code("Dense(1, activation='sigmoid')", EPOCHS), code(second, EPOCHS))
    assert [record.run.settings.get("num_labels") for record in records] == counts


@pytest.mark.parametrize(
    ("openings", "names"),
    [
        (["Fold 1/5 — 80 train", "Fold 1 accuracy: 0.5\nFold 2/5 — 80 train"], ["fold 1", "fold 2"]),
        (["Training on fold 1", "Training on fold 2"], ["fold 1", "fold 2"]),
        (["Saved to out/fold_1", "Saved to out/fold_2"], ["", ""]),
        (
            ["Testing: lr=0.1", "", "Testing: lr=0.5", ""],
            [f"lr={rate} (cell 1 run {number})" for number, rate in enumerate((0.1, 0.1, 0.5, 0.5), 1)],
        ),
    ],
)
def test_the_rounds_of_a_loop_name_its_trainings(openings, names):
    assert names_of(cell("".join(f"{opening}\n{EPOCHS}" for opening in openings))) == names


def test_a_headings_label_is_no_part_of_a_name():
    assert names_of(heading("## Model: LSTM"), cell(EPOCHS), heading("## GRU"), cell(EPOCHS)) == ["LSTM", "GRU"]


@pytest.mark.parametrize(
    ("between", "counts"),
    [
        ("plot(y_train, bins=4)", [None, None]),
        ("X_train, y_train = load(other)", [12, 5]),
        ("(X_train, y_train), held_out = load(other)", [12, 5]),
        ("y_train[y_train > 4] = 4", [12, 5]),
    ],
)
def test_runs_that_fit_the_same_labels_are_one_task(between, counts):
    fit = "Dense({}, activation='softmax')\nmodel.fit(X_train, y_train, epochs=2)"
    records = records_of(code(fit.format(12), EPOCHS), code(f"{between}\n{fit.format(5)}", EPOCHS))
    assert [record.run.settings.get("num_labels") for record in records] == counts


def test_a_heading_that_only_says_best_is_no_name():
    cells = [heading("## Best model on test data"), cell(EPOCHS), heading("## Best GRU"), cell(EPOCHS)]
    assert names_of(*cells) == ["", "Best GRU"]


NEW_MODEL = "\n    model = build()\n    model.fit(x, epochs=2)"


@pytest.mark.parametrize(
    ("source", "are_repeats"),
    [
        ("for _ in range(2):" + NEW_MODEL, True),
        ("n = 2\nfor run in range(1, n + 1):\n    print(run)\n    set_seed(run)" + NEW_MODEL, True),
        ("seeds = [7, 8]\nfor seed in seeds:\n    train_once(seed)", True),
        ("for _ in range(2):\n    model.fit(x, epochs=2)", False),
        ("for i in range(2):\n    lr = rates[i]" + NEW_MODEL, False),
        ("for _ in range(2):\n    lr = random.choice(rates)" + NEW_MODEL, False),
        ("for _ in range(2):\n    lr /= 10" + NEW_MODEL, False),
        ("draw = lambda: uniform(0, 1)\nfor _ in range(2):\n    lr = draw()" + NEW_MODEL, False),
        ("for _ in range(1):\n  for lr in rates:" + NEW_MODEL, False),
    ],
)
def test_a_loop_over_one_setting_gives_repeats(source, are_repeats):
    assert names_of(code(source, EPOCHS + EPOCHS)) == (["repeat 1", "repeat 2"] if are_repeats else ["", ""])


def test_the_lines_that_end_a_cells_trainings_name_them():
    printed = "".join(f"Model: t5-small\n{EPOCHS}Training completed!\n{name} completed!\n" for name in ("Slow", "Fast"))
    assert names_of(code("", printed)) == ["Slow", "Fast"]


@pytest.mark.parametrize(("title", "name"), [("DenseNet again", "vgg16"), ("Wider CNN", "Wider CNN")])
def test_a_heading_that_names_another_model_than_the_code_names_no_run(title, name):
    cells = [code("gru.fit(x, epochs=2)", EPOCHS), heading(f"## {title}"), code("vgg16.fit(x, epochs=2)", EPOCHS)]
    assert names_of(*cells) == ["gru", name]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# **$$Wide-Net$$**", "Wide-Net"),
        (r"## $\color{red}{\textbf{Wide\ Net}}$", "Wide Net"),
        (r"## Wide $\alpha=0.5$", "Wide alpha=0.5"),
        ("## __wide_net__ {#wide}", "wide_net"),
        ("## Wide&nbsp;&amp; Deep", "Wide & Deep"),
        ('<h2 style="color:red">\n<b>Wide Net</b></h2>', "Wide Net"),
        ("## Configuration — Wide Net", "Wide Net"),
        ("## Model 2: Wide Net", "Model 2: Wide Net"),
        ("## On mixed data\n### Purpose:\n### Steps:", "On mixed data"),
        ("## Wide Net\n### Implementation details", "Wide Net"),
        ("## Wide Net\n### Step 3: Initialize the model", "Wide Net"),
        ("## ResNet18\n### 2.1 Setting up and running the fine-tuning", "ResNet18"),
        ("## ResNet18\n### Wide Net", "Wide Net"),
        ("## Model 4: a complete retraining of the whole transformer (Tuned BERT-base)", "Tuned BERT-base"),
    ],
)
def test_a_heading_gives_the_name_that_its_reader_sees(text, name):
    assert names_of(heading("# GRU"), cell(EPOCHS), heading("# Models"), heading(text), cell(EPOCHS)) == ["GRU", name]


def test_subheadings_that_several_models_have_are_put_after_the_model():
    headings = ["## VGG16\n### Frozen", "### Thawed", "## ResNet18\n### Frozen", "### Thawed"]
    names = names_of(*(part for text in headings for part in (heading(text), cell(EPOCHS))))
    assert names == ["VGG16: Frozen", "VGG16: Thawed", "ResNet18: Frozen", "ResNet18: Thawed"]


@pytest.mark.parametrize(
    ("first", "second", "asides"),
    [("LoraConfig()", "IA3Config()", ["LoRA", "IA3"]), ("lr = 0.1", "lr = 0.5", ["lr=0.1", "lr=0.5"])],
)
def test_runs_of_one_model_add_how_their_code_differs(first, second, asides):
    sources = ["model = vgg16()", f"model = resnet18()\n{first}", f"model = resnet18()\n{second}"]
    names = names_of(*(code(source, EPOCHS) for source in sources))
    assert names == ["vgg16", *(f"resnet18 ({aside})" for aside in asides)]


def test_a_numbered_model_keeps_the_word_before_its_number():
    names = ["Model 1 (Thin)", "Model 2 (Wide)"]
    assert names_of(cell(*(f"Training {name}...\n{EPOCHS}" for name in names))) == names


def test_printed_scores_of_one_model_go_by_their_experiments():
    summary = '{{\n  "experiment": "{}",\n  "model": "gpt2",\n  "f1": {}\n}}\n'
    cells = [cell(summary.format(*run)) for run in ((r"Head \u2014 linear (Part 1)", 0.61), ("Adapters", 0.72))]
    assert [record.label for record in records_of(*cells)] == ["Head — linear (Part 1)", "Adapters"]


@pytest.mark.parametrize(
    "first", ['train_pairs = read("/in/words.train.tsv")', 'df_test = pd.read_table("words_test.tsv")']
)
def test_the_splits_of_one_data_set_are_not_other_data(first):
    sources = [f'{first}\nsave(csv_path="guesses.csv")', 'dev_file = "/in/words.dev.tsv"']
    digests = [set(records_of(code(source, EPOCHS))[0].data_source.partition(":")[2].split()) for source in sources]
    assert digests[0] > digests[1]


def test_a_training_that_was_cut_off_and_redone_leaves_the_others_their_names():
    def announced(name, shown):
        return [{"text": f"--- Starting Training: {name} ---\n"}, shown]

    cut_off = table("51/100 00:04 < 00:04, 9 it/s, Epoch 1/2", lines=TWO_ROWS[:1])
    first = [*announced("thin", finished([[50, 2.5, 2.25], [100, 1.5, 1.75]])), *announced("wide", cut_off)]
    assert names_of({"outputs": first}, {"outputs": announced("wide", finished())}) == ["thin", "wide"]


def test_a_notebooks_only_fitted_model_is_its_name():
    source = "clf = LogisticRegression()\nclf.fit(x_train, y_train)\nclf.score(x_test, y_test)"
    assert names_of(code(source, "Test accuracy: 0.8123\n")) == ["LogisticRegression"]


@pytest.mark.parametrize(
    "source",
    [
        'train(model, x, name="{}")',
        'run_experiment(model, "{}", rate)',
        "train_{}(train_loader, val_loader)",
        "model, train_losses_{} = train(model, x)",
        'results["{}"] = train(model, x)',
        'model = f()\nsaver = ModelCheckpoint("out/best_{}.keras")\nmodel.fit(x, epochs=2)',
        'torch.save(model.state_dict(), "{}_final.pt")',
        'wandb.init(project="p", name="{}")',
        "model = create_{}_model()",
        "!python train.py --config configs/{}.yaml",
        "!CUDA_VISIBLE_DEVICES=0 python {}.py --epochs 2",
        'model = Auto.from_pretrained("org/{}")',
    ],
)
def test_what_the_code_calls_things_names_a_run(source):
    assert names_of(*(code(source.format(name), EPOCHS) for name in ("wide", "deep"))) == ["wide", "deep"]


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("historyCNN = train(model, x)", "lstmHist = train(model, x)", ["CNN", "lstm"]),
        ("conv_base = VGG16()", 'base = Path("a")\nmodel = get_model("resnet18")', ["VGG16", "resnet18"]),
        ("learn = cnn_learner(d, models.resnet34)", "learn = vision_learner(d, vgg16)", ["resnet34", "vgg16"]),
        ("model_ft = vgg16()\ntrain(model_ft, x)", "model2 = UNet()\ntrain(model2, x)", ["vgg16 ft", "UNet model2"]),
        ("# Train the GRU\ngo()", "# model = resnet18()\ngo()", ["GRU", ""]),
        ("!python train.py --lr 0.1", "!python train.py --lr 0.5", ["lr=0.1", "lr=0.5"]),
        ("step = optim.SGD(p)", "step = optim.Adam(p)", ["optimizer=sgd", "optimizer=adam"]),
        ('train_one_epoch(model, "cuda")', 'train(model, x, "val_acc")', ["", ""]),
        ('train(model, "data/cats.csv")', 'train(model, x, save_path="/home/alice")', ["", ""]),
        (f'train(model, name="{TOKEN}")', f'wandb.init(name="{TOKEN}x")', ["", ""]),
    ],
)
def test_other_clues_in_the_code(first, second, names):
    assert names_of(code(first, EPOCHS), code(second, EPOCHS)) == names


def test_weights_that_are_saved_above_a_training_do_not_name_it():
    assert names_of(code("go()", EPOCHS), code('model.save("wide.h5")'), code("go()", EPOCHS)) == ["", ""]


def test_a_later_stage_keeps_its_models_name_whatever_it_is_saved_as():
    first = code("base = VGG16()\nmodel = Model(base)\nmodel.fit(x, epochs=2)", EPOCHS)
    second = code('model.fit(x, epochs=2)\nmodel.save("tuned.h5")', EPOCHS)
    assert names_of(first, second) == ["VGG16 (stage 1)", "VGG16 (stage 2)"]
