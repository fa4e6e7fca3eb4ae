// link: frl_env frl_mujoco
#include "core/base/file.h"
#include "core/env/mujoco/bundled_model.h"
#include "core/env/mujoco/guard.h"
#include "core/env/task_pack.h"
#include "tests/unit/scratch.h"

#include <stdio.h>
#include <unistd.h>

// Two pixels by two. Its signature holds a CRLF, which must survive.
static const unsigned char PNG[] = {137, 80,  78, 71,  13, 10, 26, 10, 0,   0,   0,   13,  73,  72,  68,  82,
                                    0,   0,   0,  2,   0,  0,  0,  2,  8,   2,   0,   0,   0,   253, 212, 154,
                                    115, 0,   0,  0,   19, 73, 68, 65, 84,  120, 156, 99,  248, 207, 192, 192,
                                    0,   194, 12, 255, 27, 26, 26, 0,  28,  244, 4,   126, 41,  128, 64,  216,
                                    0,   0,   0,  0,   73, 69, 78, 68, 174, 66,  96,  130};

#define FACES "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
#define SMALL_OBJ "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n" FACES
#define LARGE_OBJ "v 0 0 0\nv 2 0 0\nv 0 3 0\nv 0 0 4\n" FACES
#define BALL "<mujoco>\n<worldbody>\n<geom size='1'/>\n</worldbody>\n</mujoco>\n"

static frl_error error;

static void write_bytes(const char *name, const void *data, size_t size) {
    FRL_ASSERT_OK(frl_file_replace(frl_scratch_write(name, ""), data, size, &error), error);
}

static void write_stl(const char *name, float size) {
    static const int CORNERS[4][3] = {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}};
    char file[84 + 4 * 50] = {[80] = 4};
    for (int face = 0; face < 4; face++)
        for (int i = 0; i < 3; i++)
            if (CORNERS[face][i] > 0)
                memcpy(file + 84 + 50 * face + 12 * (i + 1) + 4 * (CORNERS[face][i] - 1), &size, 4);
    write_bytes(name, file, sizeof file);
}

// Three vertices and a face, on one bone.
static void write_skin(const char *name) {
    struct {
        int32_t counts[4];
        float vertices[9];
        int32_t face[3];
        char body[40];
        float pose[7];
        int32_t count, ids[3];
        float weights[3];
    } skin = {{3, 0, 1, 1}, {0, 0, 0, 1, 0, 0, 0, 1, 0}, {0, 1, 2}, "base", {[3] = 1}, 3, {0, 1, 2},
              {1, 1, 1}};
    write_bytes(name, &skin, sizeof skin);
}

// A scene with a file of every kind, in every sort of place.
static void write_everything(void) {
    frl_scratch_write("work/tasks/walk.yaml", "model: ../scene/scene.xml\n");
    char scene[4096];
    snprintf(
        scene, sizeof scene,
        "<mujoco><compiler assetdir='assets' texturedir='images'/>\n"
        "<!-- <include file='gone.xml'/> --><include file='../robot/robot.xml'/>\n"
        "<asset><mesh name='here' file='part.obj'/><mesh name='far' file='%s'/>\n"
        "<mesh name='odd' file='sub\\R&amp;D &#233;.stl'/><hfield name='h' file='ground.png' size='1 1 1 "
        "1'/>\n"
        "<texture name='flat' type='2d' file='skin.png'/>\n"
        "<texture name='cube' type='cube' fileleft='left.png' fileup = \"up.png\"/>\n"
        "<model name='arm' file='../arm/arm.xml'/></asset><deformable><skin file='coat.skn'/></deformable>\n"
        "<worldbody><geom type='mesh' mesh='here'/><geom type='mesh' mesh='far'/>\n"
        "<flexcomp name='cloth' type='mesh' dim='2' file='cloth.obj'><edge equality='true'/></flexcomp>\n"
        "<body><attach model='arm' body='hand' prefix='arm_'/></body></worldbody></mujoco>\n",
        frl_test_path("work/elsewhere/part.obj"));
    frl_scratch_write("work/scene/scene.xml", scene);
    frl_scratch_write("work/scene/unused.xml", BALL);
    frl_scratch_write("work/scene/assets/part.obj", SMALL_OBJ);
    frl_scratch_write("work/scene/assets/cloth.obj", SMALL_OBJ);
    frl_scratch_write("work/elsewhere/part.obj", LARGE_OBJ);
    write_stl("work/scene/assets/sub/R&D \xC3\xA9.stl", 3);
    write_skin("work/scene/assets/coat.skn");
    static const char *const IMAGES[] = {"work/scene/assets/ground.png", "work/scene/images/skin.png",
                                         "work/scene/images/left.png", "work/scene/images/up.png"};
    for (size_t i = 0; i < FRL_COUNT(IMAGES); i++)
        write_bytes(IMAGES[i], PNG, sizeof PNG);
    frl_scratch_write("work/robot/robot.xml",
                      "<mujoco><asset><mesh name='shell' file='meshes/shell.stl'/></asset><worldbody>"
                      "<body name='base'><freejoint/><geom type='mesh' mesh='shell'/>"
                      "<include file='parts/leg.xml'/></body></worldbody></mujoco>");
    frl_scratch_write("work/robot/parts/leg.xml", "<mujoco><body><joint/><geom size='.1'/></body></mujoco>");
    write_stl("work/robot/meshes/shell.stl", 1);
    frl_scratch_write(
        "work/arm/arm.xml",
        "<mujoco><compiler meshdir='m'/><asset><mesh name='shell' file='shell.stl'/></asset>"
        "<worldbody><body name='hand'><geom type='mesh' mesh='shell'/></body></worldbody></mujoco>");
    write_stl("work/arm/m/shell.stl", 2);
}

typedef struct {
    const frl_bundle *bundle;
    const char *path; // instead
    mjModel *model;
} loading;

static bool load_guarded(void *context, frl_error *failure) {
    loading *load = context;
    load->model = load->bundle ? frl_bundled_model_load(load->bundle, NULL, NULL, failure)
                               : mj_loadXML(load->path, NULL, failure->message, sizeof failure->message);
    return load->model != NULL;
}

static mjModel *load_bundled(const frl_buffer *bytes) {
    frl_bundle *bundle = frl_bundle_open(bytes->data, bytes->size, &error);
    FRL_ASSERT_OK(bundle, error);
    loading load = {.bundle = bundle};
    frl_mujoco_guard(load_guarded, &load, &error);
    frl_bundle_close(bundle);
    return load.model;
}

static frl_buffer pack(const char *name) {
    frl_buffer bytes = {0};
    FRL_ASSERT_OK(frl_task_pack(frl_test_path(name), &bytes, &error), error);
    return bytes;
}

static uint64_t hash_of(const char *name) {
    frl_buffer bytes = pack(name);
    frl_bundle *bundle = frl_bundle_open(bytes.data, bytes.size, &error);
    uint64_t hash = frl_bundle_hash(bundle);
    frl_bundle_close(bundle);
    frl_buffer_free(&bytes);
    return hash;
}

#define ASSERT_SAME(a, b, count, array, width)                                                            \
    ck_assert_msg((a)->count > 0 && (a)->count == (b)->count &&                                           \
                      !memcmp((a)->array, (b)->array, sizeof *(a)->array * (width) * (size_t)(a)->count), \
                  #array " differs")

START_TEST(a_bundle_gives_the_model_that_mujoco_loads_from_disk) {
    write_everything();
    loading disk = {.path = frl_test_path("work/scene/scene.xml")};
    FRL_ASSERT_OK(frl_mujoco_guard(load_guarded, &disk, &error), error);
    frl_buffer bytes = pack("work/tasks/walk.yaml");
    FRL_ASSERT_OK(frl_remove_tree(frl_test_path("work"), &error), error);

    mjModel *model = load_bundled(&bytes);
    FRL_ASSERT_OK(model, error);
    ck_assert_int_eq(model->nmesh, 5);
    ASSERT_SAME(model, disk.model, nmeshvert, mesh_vert, 3);
    ASSERT_SAME(model, disk.model, nbody, body_mass, 1);
    ASSERT_SAME(model, disk.model, nq, qpos0, 1);
    ASSERT_SAME(model, disk.model, ntexdata, tex_data, 1);
    ASSERT_SAME(model, disk.model, nhfielddata, hfield_data, 1);
    ASSERT_SAME(model, disk.model, nskinvert, skin_vert, 3);
    ASSERT_SAME(model, disk.model, nflexvert, flex_vert0, 3);

    frl_bundle *bundle = frl_bundle_open(bytes.data, bytes.size, &error);
    ck_assert_str_eq(frl_bundle_task(bundle)->name, "walk.yaml");
    ck_assert_str_eq(frl_bundle_model(bundle)->name, "../scene/scene.xml");
    ck_assert(frl_bundle_find(bundle, "../robot/meshes/shell.stl"));
    ck_assert(frl_bundle_at(bundle, 14) && !frl_bundle_at(bundle, 15));
    frl_bundle_close(bundle);
    mj_deleteModel(model);
    mj_deleteModel(disk.model);
    frl_buffer_free(&bytes);
}
END_TEST

static void write_saved_as(const char *name, const char *text, const char *start, const char *line_end,
                           bool wide) {
    frl_buffer saved = {0};
    frl_buffer_printf(&saved, "%s", start);
    for (const char *at = text; *at; at++)
        for (const char *c = *at == '\n' ? line_end : (char[]){*at, 0}; *c; c++)
            frl_buffer_append(&saved, (char[]){*c, 0}, 1 + wide);
    write_bytes(name, saved.data, saved.size);
    frl_buffer_free(&saved);
}

START_TEST(the_bytes_depend_on_content_and_not_on_place_or_way_of_saving) {
    static const struct {
        const char *folder, *start, *line_end;
        bool wide;
    } WAYS[] = {{"plain", "", "\n", false},
                {"a/windows", "\xEF\xBB\xBF", "\r\n", false},
                {"mac", "", "\r", false},
                {"wide", "\xFF\xFE", "\r\n", true}};
    static const char *const FILES[][2] = {
        {"task.yaml", "# A task\nmodel: m.xml\n"},
        {"m.xml", "<mujoco>\n<asset><mesh file='a.obj'/></asset>\n<include file='ball.xml'/></mujoco>\n"},
        {"ball.xml", BALL},
        {"a.obj", SMALL_OBJ}};
    frl_buffer bytes[FRL_COUNT(WAYS)];
    for (size_t way = 0; way < FRL_COUNT(WAYS); way++) {
        char name[64];
        for (size_t i = FRL_COUNT(FILES); i-- > 0;) {
            snprintf(name, sizeof name, "%s/%s", WAYS[way].folder, FILES[i][0]);
            write_saved_as(name, FILES[i][1], WAYS[way].start, WAYS[way].line_end, WAYS[way].wide);
        }
        bytes[way] = pack(name);
        ck_assert_uint_eq(bytes[way].size, bytes[0].size);
        ck_assert_mem_eq(bytes[way].data, bytes[0].data, bytes[0].size);
    }
    for (size_t way = 0; way < FRL_COUNT(WAYS); way++)
        frl_buffer_free(&bytes[way]);

    uint64_t first = hash_of("plain/task.yaml");
    frl_scratch_write("plain/renamed.yml", FILES[0][1]);
    ck_assert_uint_eq(hash_of("plain/renamed.yml"), first);
    frl_scratch_write("plain/other.json", "{\"model\": \"./m.xml\"}");
    ck_assert_uint_ne(hash_of("plain/other.json"), first);
    frl_scratch_write("plain/a.obj", LARGE_OBJ);
    ck_assert_uint_ne(hash_of("plain/task.yaml"), first);
}
END_TEST

static frl_buffer bundle_of(const char *model) {
    frl_bundled_file task = {"task.yaml", "model: m.xml", 12};
    frl_bundled_file file = {"m.xml", model, strlen(model)};
    frl_buffer bytes = {0};
    FRL_ASSERT_OK(frl_bundle_write(&task, "m.xml", &file, 1, &bytes, &error), error);
    return bytes;
}

// Each model loads from disk, so it fails from a bundle only because the disk is out of reach.
START_TEST(a_bundled_model_reads_nothing_from_disk) {
    static const char *const WAYS[][2] = {
        {"<include file='", "/ball.xml'/>"},
        {"<include file\n=\t\"", "/ball.xml\"/>"},
        {"<include file='", "&#47;b&#x61;ll.xml'/>"},
        {"<include file='", "\\ball.xml'/>"},
        {"<include file='./", "/ball.xml'/>"},
        {"<include file='../../../../../../../../../..", "/ball.xml'/>"},
        {"<include file='ball.xml'/><!--", "-->"},
        {"<asset><model name='m' file='", "/ball.xml'/></asset>"},
        {"<compiler meshdir='", "'/><asset><mesh file='a.obj'/></asset>"},
        {"<asset><texture name='t' type='cube' fileright='", "/a.png'/></asset>"},
        {"<asset><hfield size='1 1 1 1' file='", "/a.png'/></asset>"},
        {"<worldbody><flexcomp name='f' type='mesh' dim='2' file='", "/a.obj'/></worldbody>"},
    };
    frl_scratch_write("ball.xml", BALL);
    frl_scratch_write("a.obj", SMALL_OBJ);
    write_bytes("a.png", PNG, sizeof PNG);
    ck_assert_int_eq(chdir(frl_test_directory()), 0);
    for (size_t i = 0; i < FRL_COUNT(WAYS); i++) {
        char model[1024];
        snprintf(model, sizeof model, "<mujoco>%s%s%s</mujoco>", WAYS[i][0], frl_test_directory(),
                 WAYS[i][1]);
        frl_scratch_write("m.xml", model);
        loading disk = {.path = "m.xml"};
        ck_assert_msg(frl_mujoco_guard(load_guarded, &disk, &error), "%s: %s", model, error.message);
        mj_deleteModel(disk.model);
        frl_buffer bytes = bundle_of(model);
        FRL_ASSERT_FAILS(load_bundled(&bytes), error, FRL_BAD_INPUT, "Error opening file");
        frl_buffer_free(&bytes);
    }
}
END_TEST

START_TEST(a_mistake_names_its_file_and_line) {
    static const char *const MISTAKES[][2] = {
        {"<geom siz='1'/>", "/robot/leg.xml:4: Schema violation: unrecognized attribute: 'siz'"},
        {"<geom size='x'/>", "/robot/leg.xml:4: bad format in attribute 'size'"},
        {"\n<geom size='1' material='gold'/>", "/robot/leg.xml:5: material 'gold' not found"},
        {"<geom size='0'/>", "/robot/leg.xml:4: size 0 must be positive"},
        {"<geom size='1'", "/robot/leg.xml:4: "},
        {"<include file='toe.xml'/>", "/robot/leg.xml:4: Error opening file"},
    };
    const char *task = frl_scratch_write("task.yaml", "model: scene.xml\n");
    frl_scratch_write("scene.xml", "<mujoco>\n<include file='robot/robot.xml'></include>\n</mujoco>");
    frl_scratch_write("robot/robot.xml",
                      "<?xml version='1.0'?>\n<!-- <include file='no.xml'/> -->\n<mujoco>\n"
                      "<asset><mesh file='a.obj'/></asset><worldbody>\n"
                      "<include\n file='leg.xml'/>\n</worldbody></mujoco>");
    frl_scratch_write("robot/a.obj", SMALL_OBJ);
    frl_buffer bytes = {0};
    for (size_t i = 0; i < FRL_COUNT(MISTAKES); i++) {
        char leg[256];
        snprintf(leg, sizeof leg, "<mujoco>\n<geom size='1'/>\n<!-- > -->\n%s</mujoco>", MISTAKES[i][0]);
        frl_scratch_write("robot/leg.xml", leg);
        FRL_ASSERT_FAILS(frl_task_pack(task, &bytes, &error), error, FRL_BAD_INPUT, MISTAKES[i][1]);
        ck_assert_ptr_eq(strstr(error.message, frl_test_directory()), error.message);
        ck_assert(!strstr(error.message, ", line ") && !strchr(error.message, '\n'));
    }

    // After an include, and in a model that is attached.
    frl_scratch_write("robot/leg.xml", "<mujoco><geom size='1'/></mujoco>");
    frl_scratch_write("scene.xml",
                      "<mujoco>\n<include file='robot/robot.xml'/>\n<option fast='1'/></mujoco>");
    FRL_ASSERT_FAILS(frl_task_pack(task, &bytes, &error), error, FRL_BAD_INPUT, "/scene.xml:3: ");
    frl_scratch_write("scene.xml",
                      "<mujoco><asset><model name='r' file='robot/robot.xml'/></asset></mujoco>");
    frl_scratch_write("robot/leg.xml", "<mujoco>\n<geom type='cube'/></mujoco>");
    FRL_ASSERT_FAILS(frl_task_pack(task, &bytes, &error), error, FRL_BAD_INPUT, "/robot/leg.xml:2: ");
    ck_assert_uint_eq(bytes.size, 0);
}
END_TEST

START_TEST(what_cannot_be_packed_is_explained) {
    static const char *const CASES[][3] = {
        {"reward: 1", "", "task.yaml: a task file needs `model:"},
        {"algo: ppo", "", "looks like a job file"},
        {"\nmodel: [a]", "", "task.yaml:2: model must be the path"},
        {"\n\nmodel: gone.xml", "", "task.yaml:3: there is no model file \"gone.xml\""},
        {"model: /dev/zero", "", "there is no model file"},
        {"model: m.xml", "", "m.xml: "},
        {"model: m.xml", "<mujoco><asset>\n<mesh file='gone.stl'/></asset></mujoco>", "'gone.stl'"},
        {"model: m.xml", "<mujoco><asset><mesh file='lfs.stl'/></asset></mujoco>", "git lfs pull"},
        {"model: m.xml", "<mujoco><asset><mesh file='huge.stl'/></asset></mujoco>", "the limit of"},
        {"model: m.xml", "<mujoco><asset><model file='m.mjz'/></asset></mujoco>", "unpack it"},
        {"model: m.xml", "<mujoco><asset><model file='m.xml'/></asset></mujoco>", "itself among its assets"},
        {"model: m.xml", "<mujoco><include file='&amp;&x.xml'/></mujoco>", "stray"},
        {"model: m.xml", "<mujoco><asset><mesh file='gone.stl'/></asset></mujoco>", "main model's folder"},
        {"model: 0.xml", "", "nested too deeply"},
        {"model: m.xml",
         "<mujoco><size memory='1'/><worldbody><body><joint/><geom size='1'/></body></worldbody></mujoco>",
         "m.xml: engine error"},
    };
    frl_scratch_write("lfs.stl", "version https://git-lfs.github.com/spec/v1\n");
    for (int i = 0; i < 300; i++) {
        char name[32];
        char text[128];
        snprintf(name, sizeof name, "%d.xml", i);
        snprintf(text, sizeof text, "<mujoco><asset><model file='%d.xml'/></asset></mujoco>", i + 1);
        frl_scratch_write(name, text);
    }
    frl_scratch_write("m.mjz", "PK\3\4");
    ck_assert_int_eq(truncate(frl_scratch_write("huge.stl", ""), FRL_MAX_BUNDLE_BYTES), 0);
    frl_buffer bytes = {0};
    FRL_ASSERT_FAILS(frl_task_pack(frl_test_path("no.yaml"), &bytes, &error), error, FRL_NOT_FOUND,
                     "no.yaml");
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        frl_scratch_write("m.xml", CASES[i][1]);
        const char *task = frl_scratch_write("task.yaml", CASES[i][0]);
        FRL_ASSERT_FAILS(frl_task_pack(task, &bytes, &error), error, FRL_BAD_INPUT, CASES[i][2]);
    }
}
END_TEST

START_TEST(a_damaged_or_foreign_bundle_is_refused) {
    static const char *const CHANGES[][3] = {{"fastrl-bundle", "fastrl-policy", "not a bundle"},
                                             {"version\":\"1", "version\":\"2", "version 2"},
                                             {"model\":\"m", "model\":\"n", "missing"},
                                             {"\"task\":", "\"tusk\":", "does not name"},
                                             {"task.yaml", "\\u001b[2J", "control character"}};
    for (size_t i = 0; i < FRL_COUNT(CHANGES); i++) {
        frl_buffer bytes = bundle_of(BALL);
        FRL_ASSERT_FAILS(frl_bundle_open(bytes.data, bytes.size - 1, &error), error, FRL_BAD_INPUT,
                         "cut short");
        memcpy(strstr(bytes.data + 8, CHANGES[i][0]), CHANGES[i][1], strlen(CHANGES[i][0]));
        FRL_ASSERT_FAILS(frl_bundle_open(bytes.data, bytes.size, &error), error, FRL_BAD_INPUT,
                         CHANGES[i][2]);
        frl_buffer_free(&bytes);
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("bundle", a_bundle_gives_the_model_that_mujoco_loads_from_disk,
                     the_bytes_depend_on_content_and_not_on_place_or_way_of_saving,
                     a_bundled_model_reads_nothing_from_disk, a_mistake_names_its_file_and_line,
                     what_cannot_be_packed_is_explained, a_damaged_or_foreign_bundle_is_refused);
}
